// What the build needs to know of object files and archives.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace culprit::tool::sim {

/// Refers into the file's bytes.
struct object_facts {
  /// Weak references are left out.
  std::vector<llvm::StringRef> undefined;
  /// Both are empty if it holds no device code.
  llvm::StringRef fat_binary, ptx;
};

/// Fails if it is not a 64-bit ELF file, or if its fat binary has no readable PTX.
llvm::Expected<object_facts> read_object(llvm::StringRef bytes);

/// The symbols that an archive defines, from its index.
llvm::Expected<llvm::StringSet<>> read_archive_index(llvm::StringRef bytes);

} // namespace culprit::tool::sim
