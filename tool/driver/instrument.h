// The boundary between the commands and the compiler proper.
//
// instrument() takes one source file, with everything that it includes, through three stages: scan (Clang passes, to plain
// data), plan (what to do at each site) and emit (the edited text). It reads those files and writes nothing but precompiled
// headers; its caller decides where the result goes.
#pragma once

#include "tool/support/unit_request.h"
#include "tool/support/unit_result.h"

#include "llvm/Support/Error.h"

namespace culprit::tool {

/// Fails, with a one-line reason, if the unit cannot be parsed. Safe to call from several threads at once.
llvm::Expected<unit_result> instrument(const unit_request& request);

} // namespace culprit::tool
