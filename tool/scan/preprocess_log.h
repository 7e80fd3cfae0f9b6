// What the preprocessor did in a pass: whose each file is, what it includes, and how its macros expanded.
#pragma once

#include "tool/scan/facts.h"
#include "tool/scan/raw_text.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Token.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/GlobPattern.h"

namespace clang {
class MacroInfo;
class Preprocessor;
} // namespace clang

namespace culprit::tool {

/// One expansion of a macro in the user's files.
struct expansion {
  std::string name;
  const clang::MacroInfo* macro = nullptr;
  /// For each parameter: the argument's tokens as text, and as `#` spells them.
  std::vector<std::string> arguments, quoted;
  /// The tokens of the body that name a parameter and hand it to a macro in which its spelling matters.
  std::set<unsigned> spelled_tokens;
  /// The same text is included again with another definition of the macro.
  std::shared_ptr<bool> ambiguous;
};

/// A token that looks like a site, such as `<<<` or `__trap`. If no finder sees it in the AST, it gets a warning.
struct site_token {
  clang::SourceLocation location;
  std::string spelling;
};

class preprocess_log {
public:
  preprocess_log(const unit_request& request, file_table& table, pass_facts& facts);
  void attach(clang::Preprocessor& preprocessor);

  /// The user's file that `location` expands in, or -1.
  int file_of(clang::SourceLocation location) const;
  /// Where a site at `location` is reported: a macro's body at the macro's name, and its argument where it is written.
  position position_of(clang::SourceLocation location) const;
  std::string line_at(clang::SourceLocation location) const;
  /// By a comment or by --exclude.
  bool is_exempt(clang::SourceLocation location) const;
  /// It is in the toolkit, Clang's headers, or the C and C++ libraries.
  bool is_standard(clang::SourceLocation location) const;

  /// Asks that the file of `location`, and those that include it, have a copy for each inclusion. See file_table::split.
  void split_inclusions(clang::SourceLocation location);
  /// As the user wrote it, which is not always what Clang was given: see patch_dialect().
  std::string spelling_of(const clang::Token& token, const clang::Preprocessor& preprocessor) const;

  /// The expansion whose body holds `body_token`, and that token's index; or null.
  std::pair<expansion*, unsigned> body_token_at(clang::SourceLocation body_token);
  /// Whether the macro's body stringifies or pastes its token `index`.
  static bool spelling_matters(const clang::MacroInfo& macro, unsigned index);

  std::vector<site_token> site_tokens;
  /// The first tokens of the statements that OpenMP directives apply to.
  llvm::DenseSet<clang::SourceLocation> parallel_statements;
  /// Where the compiler is Clang: site-like tokens that were skipped on a condition that it may answer differently.
  std::vector<site_token> doubtful_tokens;
  /// Of each of the user's kernels, from `__global__` to the brace that opens its body.
  std::vector<clang::SourceRange> kernel_heads;
  /// For each `<<<` in the user's files, the identifiers of its statement that come before it.
  std::vector<std::pair<clang::SourceLocation, llvm::StringRef>> launched_names;
  /// Why the preprocessor may have gone wrong. Empty if it has not.
  std::string failure;

private:
  friend class log_callbacks;

  struct user_file {
    int index;
    exempt_lines exempt;
    bool excluded;
  };

  const user_file* user_file_of(clang::FileID file) const;
  bool is_standard_path(llvm::StringRef name) const;

  const unit_request& request_;
  file_table& table_;
  pass_facts& facts_;
  const clang::SourceManager* sources_ = nullptr;
  std::vector<llvm::GlobPattern> excludes_;
  llvm::DenseMap<clang::FileID, user_file> user_files_;
  mutable llvm::DenseMap<clang::FileID, bool> standard_files_;
  /// By the location of the macro's name.
  std::map<clang::SourceLocation, expansion> expansions_;
};

} // namespace culprit::tool
