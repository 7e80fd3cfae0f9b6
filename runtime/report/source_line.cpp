#include "runtime/report/source_line.h"

#include "runtime/report/utf8.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace culprit::runtime {
namespace {

constexpr size_t max_characters = 120, characters_before_caret = 30, min_number_width = 5;

/// The columns that a terminal gives a character. wcwidth() would depend on the program's locale.
size_t width_of(std::string_view character) {
  if (character.size() == 1) return 1;
  char32_t code = static_cast<unsigned char>(character[0]) & 0x7f >> character.size();
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3f);
  const auto is_in = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  // Combining accents, invisible marks, and variation selectors.
  if (is_in(0x300, 0x36f) || is_in(0x200b, 0x200f) || is_in(0xfe00, 0xfe0f)) return 0;
  // Chinese, Japanese and Korean, and emoji.
  const bool is_wide = is_in(0x1100, 0x115f) || is_in(0x2e80, 0xa4cf) || is_in(0xac00, 0xd7a3) ||
                       is_in(0xf900, 0xfaff) || is_in(0xff01, 0xff60) || is_in(0x1f300, 0x1faff) ||
                       is_in(0x20000, 0x3fffd);
  return is_wide ? 2 : 1;
}

struct split_line {
  /// Without the blanks at either end. A tab or other control character has become a blank.
  std::vector<std::string_view> characters;
  /// The index of the character that holds the column.
  std::optional<size_t> caret;
};

split_line split(std::string_view source, unsigned column) {
  split_line line;
  for (size_t at = 0; at < source.size();) {
    const std::string_view character = source.substr(at, std::max<size_t>(1, utf8_length(source.substr(at))));
    const bool is_blank = static_cast<unsigned char>(character[0]) <= ' ' || character[0] == 0x7f;
    if (column > at && column <= at + character.size()) line.caret = line.characters.size();
    if (!is_blank || !line.characters.empty()) line.characters.push_back(is_blank ? " " : character);
    at += character.size();
  }
  while (!line.characters.empty() && line.characters.back() == " ") line.characters.pop_back();
  if (line.caret >= line.characters.size()) line.caret.reset();
  return line;
}

} // namespace

std::string source_lines(std::string_view source, unsigned line, unsigned column) {
  const auto [characters, caret] = split(source, column);
  if (characters.empty()) return "";
  const size_t wanted_first = std::max(caret.value_or(0), characters_before_caret) - characters_before_caret;
  const size_t end = std::min(characters.size(), wanted_first + max_characters);
  const size_t first = end - std::min(end, max_characters);

  std::string shown = first > 0 ? "..." : "";
  size_t caret_offset = shown.size();
  for (size_t i = first; i < end; ++i) {
    shown += characters[i];
    if (i < caret.value_or(0)) caret_offset += width_of(characters[i]);
  }
  if (end < characters.size()) shown += "...";

  const std::string number = std::to_string(line);
  const std::string margin(std::max(min_number_width, number.size() + 2), ' ');
  const std::string text = "\n" + margin.substr(number.size()) + number + " | " + shown;
  return caret ? text + "\n" + margin + " | " + std::string(caret_offset, ' ') + "^" : text;
}

} // namespace culprit::runtime
