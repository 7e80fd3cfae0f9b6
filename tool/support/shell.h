// Words, as a POSIX shell reads them.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace culprit::tool {

using word_list = std::vector<std::string>;

/// Applies quotes and backslashes, and expands nothing.
word_list split_shell_words(llvm::StringRef text);

/// Quotes only the words that need it.
std::string join_shell_words(llvm::ArrayRef<std::string> words);

} // namespace culprit::tool
