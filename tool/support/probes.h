// Asks a compiler about itself, and keeps the answer in the cache.
#pragma once

#include "tool/support/shell.h"

#include "llvm/Support/Error.h"

namespace culprit::tool {

/// All that the command `words` prints when it is given `input`. The answer is kept under `cache`, unless that is empty, until
/// the program is replaced or its environment changes.
llvm::Expected<std::string> ask_compiler(word_list words, llvm::StringRef cache, llvm::StringRef input = "");

} // namespace culprit::tool
