// For --overflow, --nan and --inf: which of a function's variables never change, and which count the turns of a loop.
#pragma once

#include "tool/scan/syntax.h"

#include "llvm/ADT/DenseSet.h"

namespace culprit::tool {

/// Null unless `expression`, which may be null, is the name of a variable.
const clang::VarDecl* variable_named(const clang::Expr* expression);

class local_variables {
public:
  /// `for (T i = first; i < bound; i += step)`, where nothing else changes `i`. It may also count down.
  struct counter {
    const clang::BinaryOperator* condition = nullptr;
    const clang::Expr* step = nullptr;
  };

  /// Forgets the last function.
  void start_function(const clang::FunctionDecl& function);

  /// Null unless the variable keeps its first value.
  const clang::Expr* only_value_of(const clang::VarDecl& variable) const;
  /// Null unless the variable is changed by nothing but `+=` and `-=`.
  const clang::Expr* first_value_of_sum(const clang::VarDecl& variable) const;
  /// Whether the variable is this function's own, and no pointer or reference to it is made.
  bool is_private(const clang::VarDecl& variable) const;
  /// Null unless `use` is of a counter, where its loop's condition has just held.
  const counter* counter_at(const clang::DeclRefExpr& use) const;

private:
  const clang::FunctionDecl* function_ = nullptr;
  llvm::DenseMap<const clang::VarDecl*, unsigned> changes_, additions_;
  llvm::DenseSet<const clang::VarDecl*> escaped_;
  llvm::DenseMap<const clang::VarDecl*, counter> counters_;
};

} // namespace culprit::tool
