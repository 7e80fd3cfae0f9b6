// Notes: what the tool says about a build that has nothing wrong with it. Neither --strict nor -Werror heeds one.
#pragma once

#include "tool/support/unit_result.h"

#include "llvm/ADT/StringRef.h"

namespace culprit::tool {

/// If NDEBUG has turned off every assert of `unit`, says so on standard error, unless that has been said in this build. A build is
/// one run of Make or Ninja, or else this one command.
void note_dropped_asserts(llvm::StringRef source, const unit_result& unit);

} // namespace culprit::tool
