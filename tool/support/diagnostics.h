// What the tool says on standard error.
#pragma once

#include "tool/support/unit_result.h"

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

namespace culprit::tool {

/// Prints one line, and returns the exit status that goes with it.
int report_error(const llvm::Twine& message);
int report_error(llvm::Error error);

/// Prints only under CULPRIT_VERBOSE.
void trace(const llvm::Twine& message);

/// `file:line:column`.
std::string to_text(const position& where);

/// A warning, or if `strict` an error, for each site that was left alone. Empty if there is none.
std::string describe_sites_left_alone(const unit_result& unit, bool strict);

/// Likewise for a loss that concerns the whole of `source`.
std::string describe_fallback(llvm::StringRef source, const llvm::Twine& message, bool strict);

/// The line of a compiler's output that best says why it failed.
std::string first_error(llvm::StringRef output);

} // namespace culprit::tool
