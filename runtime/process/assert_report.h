// The part of a report that is particular to a failed assert: its message, the part that was false, and the values.
#pragma once

#include "runtime/launches/sites.h"
#include "runtime/report/report.h"

#include <span>

namespace culprit::runtime {

/// `payload` is as much of the record's as was written.
void describe_assert(const detail::record& written, std::span<const detail::u8> payload, const site& where,
                     failure_report& report, wording& words);

} // namespace culprit::runtime
