// Finds the functions that Clang could not parse whole. It drops a statement that it cannot make sense of, and with it the
// statement's calls and hazards.
#pragma once

#include "clang/AST/Decl.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"

#include <optional>

namespace culprit::tool {

class scan_context;

struct parse_error {
  /// In a file, and not in a macro.
  clang::SourceLocation location;
  std::string message;
  /// The token that Clang points at, which may be in a macro.
  clang::SourceLocation token = {};
};

class lost_code {
public:
  explicit lost_code(scan_context& context) : context_(context) {}

  /// Takes each of the user's declarations. Clang drops the uses of one that it has rejected, with no further error.
  void note_declaration(const clang::Decl& declaration);

  /// What went wrong in `function`, if anything did.
  std::optional<parse_error> error_in(const clang::FunctionDecl& function) const;

  /// If Clang may have lost a launch in `function`, adds the names that the launch may have had in it.
  void add_names_if_lost(const clang::FunctionDecl& function, llvm::StringSet<>& names) const;

  /// An error in the head of a kernel that is none of `functions`, and so is not in the AST at all.
  std::optional<parse_error> lost_kernel(llvm::ArrayRef<const clang::FunctionDecl*> functions) const;

private:
  llvm::ArrayRef<parse_error> errors_in(clang::SourceRange range) const;

  scan_context& context_;
  llvm::StringSet<> rejected_names_;
};

} // namespace culprit::tool
