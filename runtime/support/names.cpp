#include "runtime/support/names.h"

#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <memory>
#include <string_view>

namespace culprit::runtime {
namespace {

/// The pieces of `text` between the separators that are outside all brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  size_t start = 0;
  int angles = 0, others = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (angles == 0 && others == 0 && text.substr(at).starts_with(separator)) {
      pieces.push_back(text.substr(start, at - start));
      start = at + separator.size();
    }
    // Within parentheses, an angle may be an operator.
    others += (text[at] == '(' || text[at] == '{') - (text[at] == ')' || text[at] == '}');
    if (others == 0) angles += (text[at] == '<') - (text[at] == '>');
  }
  pieces.push_back(text.substr(std::min(start, text.size())));
  return pieces;
}

} // namespace

function_name parse_symbol(const char* symbol) {
  // With relocatable code, nvcc prefixes a static kernel's symbol with the name of its module.
  if (std::string_view(symbol).starts_with("__nv_static_"))
    if (const char* mangled = std::strstr(symbol, "__Z")) symbol = mangled + 1;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      std::string_view(symbol).starts_with("_Z") ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr,
      std::free);
  if (!demangled) return {symbol, symbol, {}};

  std::string_view text = demangled.get();
  function_name name;
  if (const size_t close = text.rfind(')'); close != std::string_view::npos) {
    size_t open = close;
    for (int depth = 1; open > 0 && depth > 0;) {
      --open;
      depth += (text[open] == ')') - (text[open] == '(');
    }
    for (const std::string_view parameter : split_outside_brackets(text.substr(open + 1, close - open - 1), ", "))
      if (!parameter.empty()) name.parameters.emplace_back(parameter);
    text = text.substr(0, open);
  }
  // Only a template's symbol has a return type.
  if (text.ends_with('>')) text = split_outside_brackets(text, " ").back();
  name.full = text;
  const std::string_view last = split_outside_brackets(text, "::").back();
  name.unqualified = last.substr(0, last.find_first_of("<["));
  return name;
}

} // namespace culprit::runtime
