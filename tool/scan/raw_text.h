// What is read from a file's tokens before, and apart from, the preprocessor.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <set>
#include <string>
#include <vector>

namespace culprit::tool {

/// Respells, without moving any other byte, what nvcc accepts and Clang does not: chevrons with spaces in them, braced
/// launch configurations, a special register with a single `%` in extended assembly, a `#pragma` as the body of a macro, and
/// `#pragma unroll` in places and with counts that Clang refuses.
void patch_dialect(std::string& text);

/// The lines that `// culprit: off` exempts.
class exempt_lines {
public:
  explicit exempt_lines(llvm::StringRef text);
  bool contains(unsigned line) const;

private:
  std::vector<std::pair<unsigned, unsigned>> ranges_;
};

/// How a text depends on the pass that compiles it.
struct architecture_use {
  bool tells_host_from_device = false;
  /// It uses the architecture in a way that `thresholds` does not capture.
  bool tells_all_apart = false;
  /// The numbers that it compares `__CUDA_ARCH__` with.
  std::set<int> thresholds;
};
void find_architecture_use(llvm::StringRef text, architecture_use& use);

/// The offsets of what look like launches and device sites.
std::vector<unsigned> find_site_tokens(llvm::StringRef text);

std::vector<llvm::StringRef> identifiers_in(llvm::StringRef text);

/// The identifiers on the lines of `text` that start with `#`, and elsewhere those that start with two underscores.
std::vector<llvm::StringRef> possible_compiler_macros(llvm::StringRef text);

/// The identifiers in the `#if` and `#elif` lines of `text` that are not nested in another conditional.
std::vector<llvm::StringRef> condition_identifiers(llvm::StringRef text);

/// The two sides of `expression`, if `op` occurs in it just once outside brackets.
std::optional<std::pair<std::string, std::string>> split_at_operator(llvm::StringRef expression, llvm::StringRef op);

/// With comments gone, each gap one space, and no parentheses round the whole.
std::string tidy_expression(llvm::StringRef text);

} // namespace culprit::tool
