// culprit's own OPTIONS.
#pragma once

#include "tool/support/shell.h"
#include "tool/support/unit_request.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace culprit::tool {

enum class run_target : std::uint8_t { any, gpu, simulator };

struct tool_options {
  rewrite_options rewrite;
  bool strict = false;
  bool shows_notes = true;
  run_target target = run_target::any;
};

/// If `words` starts with one of the OPTIONS, applies it, drops it from `words` and returns true.
llvm::Expected<bool> take_option(llvm::ArrayRef<std::string>& words, tool_options& options);

/// Likewise for `NAME VALUE` or `NAME=VALUE`.
llvm::Expected<bool> take_value(llvm::ArrayRef<std::string>& words, llvm::StringRef name, std::string& value);

} // namespace culprit::tool
