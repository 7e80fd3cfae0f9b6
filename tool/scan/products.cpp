#include "tool/scan/products.h"

#include "tool/scan/operations.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

namespace {

bool is_number(const Expr& operand) {
  return operand.IgnoreUnlessSpelledInSource()->getType()->isBuiltinType() && operand.getType()->isArithmeticType();
}

/// The text of the first factor, if `operand` is a floating-point product that is written together with `sum`.
std::optional<SourceRange> first_factor_of(const Expr& operand, const BinaryOperator& sum,
                                           const SourceManager& sources) {
  const auto* product = dyn_cast<BinaryOperator>(operand.IgnoreParens());
  if (!product || product->getOpcode() != BO_Mul || !product->getType()->isRealFloatingType()) return std::nullopt;
  // A macro may also use its argument where there is no sum.
  if (sources.getFileID(product->getOperatorLoc()) != sources.getFileID(sum.getOperatorLoc())) return std::nullopt;
  // A cast to a reference is an access, whose check would stand round the same text.
  const Expr* first = product->getLHS()->IgnoreImpCasts();
  if (!is_number(*first) || !is_number(*product->getRHS()) || (isa<ExplicitCastExpr>(first) && first->isGLValue()))
    return std::nullopt;
  return first->getSourceRange();
}

bool may_have_check(const Expr& operand, scan_context& context) {
  return any_in(&operand, [&](const Stmt& part) {
    const auto* call = dyn_cast<CallExpr>(&part);
    const auto* unary = dyn_cast<UnaryOperator>(&part);
    const auto* member = dyn_cast<MemberExpr>(&part);
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(&part)) {
      // The check of a local array is left out once its loop has been unrolled.
      const VarDecl* root = root_variable(element);
      return !root || !root->hasLocalStorage() || !root->getType()->isArrayType();
    }
    if (context.request.options.overflow && isa<BinaryOperator>(part))
      return cast<Expr>(part).getType()->isIntegerType();
    return (unary && unary->getOpcode() == UO_Deref) || (member && member->isArrow() && !member->isImplicitAccess()) ||
           (call && (!call->getDirectCallee() || !context.is_standard_or_builtin(*call->getDirectCallee())));
  });
}

SmallVector<SourceRange, 2> factors_to_wrap(const BinaryOperator& sum, scan_context& context) {
  if (!is_number(*sum.getLHS()) || !is_number(*sum.getRHS()) || !sum.getType()->isRealFloatingType()) return {};
  const SourceManager& sources = context.ast.getSourceManager();
  const std::optional<SourceRange> right = first_factor_of(*sum.getRHS(), sum, sources);
  // The target of `+=` is worked out last. A packed member could not be given to a function by reference.
  if (sum.isAssignmentOp()) {
    const auto* member = dyn_cast<MemberExpr>(sum.getLHS()->IgnoreParens());
    const bool is_packed = member && context.ast.getDeclAlign(member->getMemberDecl()) <
                                         context.ast.getTypeAlignInChars(member->getType());
    return right && !is_packed && may_have_check(*sum.getLHS(), context) ? SmallVector<SourceRange, 2>{*right}
                                                                         : SmallVector<SourceRange, 2>();
  }
  const std::optional<SourceRange> left = first_factor_of(*sum.getLHS(), sum, sources);
  if (!left || !may_have_check(*sum.getRHS(), context)) return {};
  // The second waits too, so that the two keep their order.
  return right ? SmallVector<SourceRange, 2>{*left, *right} : SmallVector<SourceRange, 2>{*left};
}

} // namespace

void product_finder::visit_sum(scan_context& context, const visit& at) {
  if (!at.sides.device || !may_have_arithmetic(context, at)) return;
  const auto& expression = cast<Expr>(at.statement);
  const auto* built_in = dyn_cast<BinaryOperator>(&expression);
  const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(&expression);
  const OverloadedOperatorKind kind = built_in     ? BinaryOperator::getOverloadedOperator(built_in->getOpcode())
                                      : overloaded ? overloaded->getOperator()
                                                   : OO_None;
  if (kind != OO_Plus && kind != OO_Minus && kind != OO_PlusEqual && kind != OO_MinusEqual) return;
  const SmallVector<SourceRange, 2> factors =
      built_in ? factors_to_wrap(*built_in, context) : SmallVector<SourceRange, 2>();
  SmallVector<SourceRange, 2>& known = sums_.try_emplace(expression.getExprLoc(), factors).first->second;
  if (known != factors) known.clear();
}

void product_finder::finish(scan_context& context) {
  for (const auto& [sign, factors] : sums_) {
    if (factors.empty() || context.log.is_exempt(sign)) continue;
    // The second cannot wait without the first.
    for (const SourceRange factor : factors) {
      std::optional<anchor> text = llvm::expectedToOptional(context.anchor_of(factor));
      if (!text) break;
      context.facts.first_factors.push_back(std::move(*text));
    }
  }
}

} // namespace culprit::tool
