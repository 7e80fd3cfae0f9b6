// One run of Clang over a unit.
#pragma once

#include "tool/scan/facts.h"

namespace culprit::tool {

/// `architecture` is the value of `__CUDA_ARCH__`, or 0 for the host pass.
llvm::Expected<pass_facts> run_pass(const unit_request& request, int architecture, file_table& table);

} // namespace culprit::tool
