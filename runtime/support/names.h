// Function names, from their symbols.
#pragma once

#include <string>
#include <vector>

namespace culprit::runtime {

struct function_name {
  /// With its scopes and template arguments, and without its return type and parameters.
  std::string full;
  std::string unqualified;
  /// Empty for an unmangled symbol, which does not tell.
  std::vector<std::string> parameters;
};

function_name parse_symbol(const char* symbol);

} // namespace culprit::runtime
