// The command line of GCC and Clang.
#pragma once

#include "tool/command_line/compiler_command.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace culprit::tool {

/// Options that nvcc has too get nvcc's names, so that the rest of the driver knows one vocabulary. All others appear as
/// values of "compiler-options". `@file` is looked for in `directory`, or the current one if that is empty.
llvm::Expected<compiler_command> parse_host_command(llvm::ArrayRef<std::string> words, llvm::StringRef directory = "");

} // namespace culprit::tool
