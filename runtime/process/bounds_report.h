// Words the report of an access that --bounds has stopped.
#pragma once

#include "runtime/report/report.h"

#include "culprit/detail/record.h"

namespace culprit::runtime {

/// For an index into an array. `report` must have its expression.
void describe_bad_index(const detail::record& written, failure_report& report, wording& words);
/// The same for an access through a pointer.
void describe_bad_pointer(const detail::record& written, const detail::bounds_payload& payload, failure_report& report,
                          wording& words);

} // namespace culprit::runtime
