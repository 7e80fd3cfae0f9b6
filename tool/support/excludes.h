// Which files --exclude names.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/GlobPattern.h"

namespace culprit::tool {

/// A pattern may match the file as it is spelled, its whole real path, or any tail of that.
inline bool excludes_file(const llvm::GlobPattern& pattern, llvm::StringRef spelling, llvm::StringRef real_path) {
  llvm::StringRef tail = real_path;
  while (!tail.empty() && !pattern.match(tail)) tail = tail.split('/').second;
  return !tail.empty() || pattern.match(spelling);
}

} // namespace culprit::tool
