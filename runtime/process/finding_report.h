// The report of a fault that the simulator has found under the option `detect`.
#pragma once

#include "runtime/interface/binary.h"
#include "runtime/report/report.h"

namespace culprit::runtime {

cudaError_t code_of(const culprit_finding& finding);
void describe_finding(const culprit_finding& finding, failure_report& report, wording& words);

} // namespace culprit::runtime
