// Gives a report the device's calls that led to its site.
#pragma once

#include "runtime/report/report.h"

#include "culprit/detail/record.h"

namespace culprit::runtime {

/// Adds to `callers` and `possible_callers`. The report's `kernel` must have been set.
void describe_device_callers(const detail::record& written, failure_report& report, wording& words);

} // namespace culprit::runtime
