#include "tool/ptx/tokens.h"

#include "llvm/ADT/StringExtras.h"

#include <utility>

namespace culprit::tool::ptx {
namespace {

bool is_word_character(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '%'; }

std::pair<token_kind, std::size_t> measure(llvm::StringRef text) {
  if (text.empty()) return {token_kind::end, 0};
  const auto end_of = [&](auto belongs) { return std::min(text.find_if_not(belongs, 1), text.size()); };
  if (llvm::isDigit(text[0])) return {token_kind::number, end_of([](char c) { return llvm::isAlnum(c) || c == '.'; })};
  if (is_word_character(text[0])) return {token_kind::word, end_of(is_word_character)};
  if (text[0] == '.') return {token_kind::directive, end_of([](char c) { return is_word_character(c) || c == ':'; })};
  if (text[0] != '"') return {token_kind::punctuation, 1};
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return {token_kind::string, std::min(end + 1, text.size())};
}

} // namespace

void token_stream::skip_blanks() {
  for (;;) {
    std::size_t length = rest_.find_if_not(llvm::isSpace);
    if (rest_.starts_with("//")) length = rest_.find('\n');
    if (rest_.starts_with("/*")) length = std::min(rest_.find("*/"), rest_.size()) + 2;
    if (length == 0 || rest_.empty()) return;
    line_ += rest_.take_front(length).count('\n');
    rest_ = rest_.substr(length);
  }
}

token token_stream::next() {
  skip_blanks();
  const auto [kind, length] = measure(rest_);
  const token following{kind, rest_.take_front(length), line_};
  rest_ = rest_.drop_front(length);
  return std::exchange(current_, following);
}

bool token_stream::take(llvm::StringRef text) {
  if (!at(text)) return false;
  next();
  return true;
}

void token_stream::skip_line(unsigned line) {
  while (!at(token_kind::end) && current_.line <= line) next();
}

void token_stream::skip_past(llvm::StringRef text) {
  while (!at(token_kind::end) && !take(text)) next();
}

} // namespace culprit::tool::ptx
