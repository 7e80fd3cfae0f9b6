// What the finders of --overflow, --nan and --inf share: which expressions are operations, and whether a check can be written.
#pragma once

#include "tool/scan/context.h"

namespace culprit::tool {

/// It has at most 64 bits, and may be an unscoped enum.
bool is_integer(clang::QualType type, const clang::ASTContext& ast);
/// Whether it is `float`, `double`, a number of 16 bits, or a pair of those.
bool is_real(clang::QualType type);

/// Without the conversions that the compiler has added.
const clang::Expr& as_written(const clang::Expr& operand);

struct operation {
  const clang::Expr* whole = nullptr;
  operation_form form = operation_form::infix;
  /// As operation_facts has it.
  char sign = 0;
  bool assigns = false;
  /// As written.
  llvm::SmallVector<const clang::Expr*, 2> operands = {};
  /// The token that tells it from other operations.
  clang::SourceLocation mark = {};
  /// Null for a built-in operator.
  const clang::FunctionDecl* callee = nullptr;

  const clang::Expr& wrapped() const { return form == operation_form::call ? *whole : *operands.back(); }
};

/// Nothing unless it is one of the operators `+ - * / % ++ --` or their assignments, whatever the types.
std::optional<operation> operator_of(const clang::Stmt& statement);

/// Whether the statement is in code whose expressions may be checked. Only a template's instantiations are.
bool may_have_arithmetic(const scan_context& context, const visit& at);

/// Whether another instantiation, or another copy of a macro's argument, may give the same text other types.
bool is_shared_text(const operation& found, const visit& at);

/// Why the wrapper of include/culprit/detail/operators.h would change what the operation means, or empty.
std::string why_not_wrapped(const operation& found, const scan_context& context, const visit& at);

/// The `decltype` of the variable that `value` is assigned to or initializes, or the type that it is cast to as that is written.
/// Empty if there is none. `path` leads to `value`.
std::string target_as_written(const clang::Stmt& value, statement_path path, const scan_context& context);

/// Sets the members that operation_facts has, and adds the site. Null if it is exempt.
site_fact* add_operation(scan_context& context, const visit& at, const operation& found, site_details details);

} // namespace culprit::tool
