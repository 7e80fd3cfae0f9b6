// Finds the floating-point products that a check would part from their sums. include/culprit/detail/products.h
// says why that matters.
#pragma once

#include "tool/scan/syntax.h"

#include <map>

namespace culprit::tool {

class scan_context;
struct visit;

class product_finder {
public:
  /// It is shown every statement, and looks at the sums of each instantiation.
  void visit_sum(scan_context& context, const visit& at);
  /// Adds to the pass's facts the first factors that every instantiation can have wrapped.
  void finish(scan_context& context);

private:
  /// By the sum's operator: the first factors of its products. Empty if some instantiation of it is not such a sum.
  std::map<clang::SourceLocation, llvm::SmallVector<clang::SourceRange, 2>> sums_;
};

} // namespace culprit::tool
