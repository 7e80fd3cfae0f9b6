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
  bool hides_notes = false;
  run_target target = run_target::any;
};

/// If `words` starts with one of the OPTIONS, applies it, drops it from `words` and returns true.
llvm::Expected<bool> take_option(llvm::ArrayRef<std::string>& words, tool_options& options);

/// Takes all that `words` starts with, up to `--` or a word that is no option. Fails for one that is unknown.
llvm::Error take_options(llvm::ArrayRef<std::string>& words, tool_options& options);

/// The words from which take_options() would make `options`, less `--gpu`. Their order is fixed.
word_list spell_options(tool_options options);

/// As take_option(), for `NAME VALUE` or `NAME=VALUE`.
llvm::Expected<bool> take_value(llvm::ArrayRef<std::string>& words, llvm::StringRef name, std::string& value);

} // namespace culprit::tool
