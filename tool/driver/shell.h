// Words, as a POSIX shell reads them.
#pragma once

#include "tool/driver/compiler_command.h"

#include "llvm/ADT/ArrayRef.h"

namespace culprit::tool {

/// Applies quotes and backslashes, and expands nothing.
word_list split_shell_words(llvm::StringRef text);

/// Quotes only the words that need it.
std::string join_shell_words(llvm::ArrayRef<std::string> words);

} // namespace culprit::tool
