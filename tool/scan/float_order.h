// For --nan and --inf: in which order a function's operations run, and which of their tests may or should wait for a later one.
// It sets the members of float_facts that name other operations.
#pragma once

#include "tool/scan/syntax.h"

namespace culprit::tool {

class scan_context;

class float_order_finder {
public:
  struct operation_site {
    llvm::SmallVector<const clang::Expr*, 2> operands;
    /// Among the pass's.
    size_t site = 0;
  };

  void add(const clang::Expr& whole, llvm::ArrayRef<const clang::Expr*> operands, size_t site) {
    operations_[&whole] = {llvm::SmallVector<const clang::Expr*, 2>(operands), site};
  }
  /// Call it when all of the function's operations have been added.
  void finish_function(scan_context& context, const clang::FunctionDecl& function);

private:
  llvm::DenseMap<const clang::Stmt*, operation_site> operations_;
};

} // namespace culprit::tool
