#include "tool/support/shell.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

namespace culprit::tool {

word_list split_shell_words(llvm::StringRef text) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

std::string join_shell_words(llvm::ArrayRef<std::string> words) {
  std::string line;
  for (const llvm::StringRef word : words) {
    if (!line.empty()) line += ' ';
    // `*` is not quoted: `culprit flags --link` may print one, and a shell's `$(...)` would leave the quotes in the word.
    if (!word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()[]{}#?!") == llvm::StringRef::npos) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char c : word) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += '\'';
  }
  return line;
}

} // namespace culprit::tool
