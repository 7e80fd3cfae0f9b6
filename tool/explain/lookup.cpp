#include "tool/explain/lookup.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

namespace culprit::tool {
namespace {

using culprit::detail::code_family;
using culprit::detail::code_info;

constexpr std::size_t max_suggestions = 5;

code_list codes_where(llvm::function_ref<bool(const code_info&)> wanted) {
  code_list found;
  for (const code_family family : culprit::detail::code_families())
    for (const code_info& code : culprit::detail::codes_of(family))
      if (wanted(code)) found.push_back(&code);
  return found;
}

std::string fold(llvm::StringRef name) {
  std::string folded;
  for (const char c : name)
    if (c != '_' && c != ' ') folded += llvm::toLower(c);
  return folded;
}

/// The folded name without its family's prefix.
std::string stem(llvm::StringRef name) {
  for (const llvm::StringRef prefix : {"cuda_error_", "cudaError", "cuda", "CLK_", "CL_"})
    if (name.consume_front_insensitive(prefix)) break;
  return fold(name);
}

/// How far `name` is from the code's name, or nothing where it is too far to suggest.
std::optional<unsigned> distance(llvm::StringRef name, const code_info& code) {
  const std::string typed = stem(name);
  const std::string real = stem(code.name);
  const unsigned whole_edits = llvm::StringRef(fold(name)).edit_distance(fold(code.name));
  const unsigned edits = std::min(whole_edits, llvm::StringRef(typed).edit_distance(real));
  // The whole name breaks ties, so that the family whose prefix was typed comes first.
  const unsigned score = (edits * 2) + (whole_edits > edits ? 1 : 0);
  const bool misspelt = edits <= std::min<std::size_t>(typed.size() / 4, 4);
  const bool part = typed.size() >= 3 && llvm::StringRef(real).contains(typed);
  if (misspelt || part) return score;
  return std::nullopt;
}

} // namespace

std::optional<int> parse_code_number(llvm::StringRef text) {
  const bool negative = text.consume_front("-");
  if (!negative) text.consume_front("+");
  const unsigned radix = text.consume_front_insensitive("0x") ? 16 : 10;
  std::uint32_t magnitude = 0;
  if (text.getAsInteger(radix, magnitude)) return std::nullopt;
  if (!negative) return static_cast<int>(magnitude);
  if (std::cmp_greater(magnitude, std::numeric_limits<int>::max())) return std::nullopt;
  return -static_cast<int>(magnitude);
}

code_list codes_numbered(int number) {
  return codes_where([&](const code_info& code) { return code.number == number; });
}

code_list codes_named(llvm::StringRef name) {
  const std::string typed = fold(name);
  return codes_where([&](const code_info& code) { return fold(code.name) == typed || stem(code.name) == typed; });
}

code_list codes_near(llvm::StringRef name) {
  code_list near = codes_where([&](const code_info& code) { return distance(name, code).has_value(); });
  llvm::stable_sort(near,
                    [&](const code_info* a, const code_info* b) { return distance(name, *a) < distance(name, *b); });
  near.resize(std::min(near.size(), max_suggestions));
  return near;
}

} // namespace culprit::tool
