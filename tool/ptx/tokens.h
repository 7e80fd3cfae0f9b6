// Splits PTX into tokens.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace culprit::tool::ptx {

/// `ld.global.u32` is a word and two directives.
enum class token_kind : std::uint8_t { word, directive, number, string, punctuation, end };

struct token {
  token_kind kind = token_kind::end;
  /// A directive keeps its dot, and a string its quotes.
  llvm::StringRef text;
  unsigned line = 1;
};

class token_stream {
public:
  explicit token_stream(llvm::StringRef text) : rest_(text) { next(); }

  const token& peek() const { return current_; }
  bool at(token_kind kind) const { return current_.kind == kind; }
  bool at(llvm::StringRef text) const { return current_.text == text; }
  /// Returns the current token and moves past it.
  token next();
  /// Moves past the current token if it is `text`.
  bool take(llvm::StringRef text);
  /// Moves to the first token on a later line.
  void skip_line(unsigned line);
  /// Moves past the next `text`, or to the end.
  void skip_past(llvm::StringRef text);

private:
  void skip_blanks();

  llvm::StringRef rest_;
  token current_;
  unsigned line_ = 1;
};

} // namespace culprit::tool::ptx
