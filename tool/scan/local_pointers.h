// For --bounds: guesses which pointers lead to a local variable of a caller. The compiler can drop the checks of those once it
// has inlined the call, but only if it is told to look. A wrong guess changes neither what is checked nor what is reported.
#pragma once

#include "tool/scan/syntax.h"

#include "llvm/ADT/DenseMap.h"

namespace culprit::tool {

class local_pointer_finder {
public:
  /// Notes what the function passes to its callees, and what it makes its pointer variables from.
  void add_function(const clang::FunctionDecl& function);
  /// Call it after the last add_function().
  bool is_often_local(const clang::Expr& pointer) const;

private:
  void add_value(const clang::VarDecl& pointer, const clang::Expr& value);
  void mark_local(const clang::VarDecl& pointer);

  llvm::DenseSet<const clang::VarDecl*> local_;
  /// For a pointer variable that is not in `local_`: the variables and parameters that are made from it.
  llvm::DenseMap<const clang::VarDecl*, llvm::SmallVector<const clang::VarDecl*>> copies_;
};

} // namespace culprit::tool
