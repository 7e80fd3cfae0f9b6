// The part of a report that is particular to --nan, --inf and --overflow: the operation, its operands and the cause.
#pragma once

#include "runtime/launches/sites.h"
#include "runtime/report/report.h"

namespace culprit::runtime {

void describe_integer_operation(const detail::record& written, const site& where, failure_report& report,
                                wording& words);

/// `last` is the site of the last operation of the record's group. Returns that of the first that failed.
site describe_float_operation(const detail::record& written, const site& last, failure_report& report, wording& words);

} // namespace culprit::runtime
