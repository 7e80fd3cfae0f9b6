// Where in the user's files an instruction is from. Code from a library's header counts as being at the user's line that calls it.
#pragma once

#include "tool/sim/translate.h"

#include <map>

namespace culprit::tool::sim {

/// An index into ptx::module::lines.
using line_index = std::optional<std::size_t>;

class user_lines {
public:
  user_lines(const ptx::module& module, const translation_request& request) : module_(module), request_(request) {}

  /// A `location` expression. runtime/sim/abi.h says what `is_whole_function` means.
  std::string location_of(line_index line, bool is_whole_function = false);
  /// Whether both are in a library's code that one line of the user's has called.
  bool are_in_one_library_call(line_index a, line_index b) const;
  /// The `#line` directive for it, or "".
  std::string directive_for(line_index line) const;
  /// Whether the instruction's own text is in a library's header.
  bool is_in_library(line_index line) const;
  bool is_in_cooperative_groups(line_index line) const;
  /// Differs between any two places in the source, and between the calls through which one place was inlined.
  std::uint64_t fingerprint(line_index line) const;
  /// Defines what the results of location_of() refer to.
  std::string define_table() const;

private:
  struct user_file {
    std::string text;
    std::vector<llvm::StringRef> lines;
    std::function<bool(unsigned)> is_exempt;
  };

  /// Those of the user's among the lines that `line` was inlined through, innermost first.
  std::vector<const ptx::source_line*> chain(line_index line) const;
  const user_file& file(unsigned index);

  const ptx::module& module_;
  const translation_request& request_;
  std::map<unsigned, user_file> files_;
  /// Positions in `rows_`, by file, line, whether it is exempt and whether it stands for its function.
  std::map<std::tuple<unsigned, unsigned, bool, bool>, std::size_t> numbers_;
  std::vector<std::string> rows_;
};

} // namespace culprit::tool::sim
