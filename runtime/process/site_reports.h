// What each kind of device site says in a report.
#pragma once

#include "runtime/launches/sites.h"
#include "runtime/process/describe.h"

namespace culprit::runtime {

/// The code that plain CUDA would have given.
cudaError_t code_of(const failure& failed);

/// Fills in what failed and where, from the failure's record and its site.
void describe_site(const failure& failed, outcome& result, wording& words);

/// Sets the report's file, line, function and source.
void describe_place(const site& where, failure_report& report);

} // namespace culprit::runtime
