// The headers that make Clang's view of CUDA match nvcc's. They exist only in the parse's file system.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace culprit::tool {

struct virtual_header {
  llvm::StringRef path, text;
};

inline constexpr llvm::StringLiteral virtual_root = "/culprit-parse";
inline constexpr llvm::StringLiteral prelude_path = "/culprit-parse/prelude.h";
/// The prelude ends by including this. See compiler_macros.h.
inline constexpr llvm::StringLiteral host_macros_path = "/culprit-parse/host_macros.h";
/// Searched before, and after, the system's folders.
inline constexpr llvm::StringLiteral first_include_dir = "/culprit-parse/first";
inline constexpr llvm::StringLiteral last_include_dir = "/culprit-parse/last";

llvm::ArrayRef<virtual_header> virtual_headers();

} // namespace culprit::tool
