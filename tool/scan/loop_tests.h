// For --bounds: finds the accesses that can be tested once, before their loops. scan/site_facts.h has the result.
#pragma once

#include "tool/scan/site_facts.h"
#include "tool/scan/syntax.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace culprit::tool {

class scan_context;
struct visit;

class loop_finder {
public:
  /// Nothing unless `at` is a subscript that every turn of its loops makes, with an index that is linear in each one's variable.
  std::optional<loop_test> test_for(scan_context& context, const visit& at);

  using variable_set = llvm::SmallPtrSet<const clang::ValueDecl*, 8>;

  /// A loop that runs all its turns, whatever happens in them.
  struct plain_loop {
    counted_loop text;
    const clang::VarDecl* variable;
    /// Its first value, its bound and its step.
    llvm::SmallVector<const clang::Expr*, 3> limits;
    /// The variables that it declares or assigns to.
    variable_set changed;
  };

private:
  /// The variables of `function_` that code may change without naming them.
  const clang::FunctionDecl* function_ = nullptr;
  variable_set escaped_;
  std::map<const clang::ForStmt*, std::optional<plain_loop>> loops_;
};

} // namespace culprit::tool
