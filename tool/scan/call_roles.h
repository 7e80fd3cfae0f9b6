// What a call of the CUDA runtime does, by the name that a source calls it.
#pragma once

#include "common/calls.h"

#include "llvm/ADT/StringRef.h"

namespace culprit::tool {

/// Without the suffixes that the toolkit's macros add.
inline llvm::StringRef public_name(llvm::StringRef name) {
  for (const llvm::StringRef suffix : {"_ptsz", "_ptds", "_v2", "_v3"}) name.consume_back(suffix);
  return name;
}

/// The table lists cudart's symbols. The C++ overloads in cuda_runtime.h have the names of the symbols that they call,
/// except for cudaLaunchKernelEx.
inline call_role role_of_source_name(llvm::StringRef name) {
  if (!name.starts_with("cuda")) return call_role::other;
  return role_of_call(name == "cudaLaunchKernelEx" ? "cudaLaunchKernelExC" : public_name(name));
}

} // namespace culprit::tool
