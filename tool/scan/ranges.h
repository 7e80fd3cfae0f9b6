// For --overflow: the values that an integer expression can have, as far as constants, `threadIdx` and the like, and the
// function's own variables show.
#pragma once

#include "tool/scan/local_variables.h"

namespace culprit::tool {

/// Both ends are included. An end that would pass ±2^100 stops there, which is beyond every type.
struct value_range {
  __int128_t low = 0, high = 0;

  bool is_within(const value_range& other) const { return low >= other.low && high <= other.high; }
  bool has(__int128_t value) const { return low <= value && value <= high; }
};

/// `type` is an integer of at most 64 bits.
value_range range_of_type(clang::QualType type, const clang::ASTContext& ast);

/// `sign` is `+`, `-` or `*`. Nothing wraps.
value_range exact_range(char sign, const value_range& a, const value_range& b);

class range_finder {
public:
  /// Forgets the last function.
  void start_function(const clang::ASTContext& ast, const local_variables& variables);
  value_range range_of(const clang::Expr& expression);

private:
  value_range work_out(const clang::Expr& expression);
  value_range range_of_variable(const clang::DeclRefExpr& use);
  value_range range_of_operator(const clang::BinaryOperator& binary);

  const clang::ASTContext* ast_ = nullptr;
  const local_variables* variables_ = nullptr;
  llvm::DenseMap<const clang::Expr*, value_range> known_;
};

} // namespace culprit::tool
