// Values as source text.
#pragma once

#include "llvm/ADT/StringExtras.h"

namespace culprit::tool {

inline constexpr llvm::StringLiteral byte_order_mark = "\xEF\xBB\xBF";

inline std::string hex_literal(std::uint64_t value) {
  return value ? "0x" + llvm::utohexstr(value, /*LowerCase=*/true) : "0";
}

/// Gives exactly the bytes of `text`, in any dialect and source character set.
inline std::string string_literal(llvm::StringRef text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    // Two question marks may start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?'))
      literal += {'\\', static_cast<char>(c)};
    else if (c == '\n')
      literal += "\\n";
    else if (llvm::isPrint(static_cast<char>(c)))
      literal += static_cast<char>(c);
    else
      literal += {'\\', static_cast<char>('0' + (c >> 6)), static_cast<char>('0' + (c >> 3 & 7)),
                  static_cast<char>('0' + (c & 7))};
  }
  return literal + "\"";
}

} // namespace culprit::tool
