// `culprit explain`: what an error code means.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

namespace culprit::tool {

/// Writes to `out` every code that `query` names or numbers, and returns 0. Where there is none, says so on `err`,
/// with the nearest names, and returns 1. A negative number is a query like any other, not an option.
int explain(llvm::StringRef query, llvm::raw_ostream& out, llvm::raw_ostream& err);

} // namespace culprit::tool
