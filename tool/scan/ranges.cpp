#include "tool/scan/ranges.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

namespace {

constexpr __int128_t huge = __int128_t{1} << 100;
constexpr value_range unknown{-huge, huge};

__int128_t product_of(__int128_t a, __int128_t b) {
  __int128_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? huge : -huge;
  return std::clamp(product, -huge, huge);
}

/// The limits are the same on every GPU that CUDA 12 supports.
value_range range_of_index(const MemberExpr& member) {
  const auto* named = dyn_cast<DeclRefExpr>(member.getBase()->IgnoreParenImpCasts());
  if (!named || !named->getDecl()->getDeclContext()->isTranslationUnit()) return unknown;
  const StringRef name = name_of(named->getDecl()), axis = name_of(member.getMemberDecl());
  const __int128_t threads = axis == "z" ? 64 : 1024, blocks = axis == "x" ? INT32_MAX : UINT16_MAX;
  if (name == "threadIdx") return {0, threads - 1};
  if (name == "blockDim") return {1, threads};
  if (name == "blockIdx") return {0, blocks - 1};
  return name == "gridDim" ? value_range{1, blocks} : unknown;
}

} // namespace

value_range range_of_type(QualType type, const ASTContext& ast) {
  const __int128_t count = __int128_t{1} << ast.getIntWidth(type);
  return type->isSignedIntegerOrEnumerationType() ? value_range{-count / 2, count / 2 - 1} : value_range{0, count - 1};
}

value_range exact_range(char sign, const value_range& a, const value_range& b) {
  const auto limited = [](__int128_t value) { return std::clamp(value, -huge, huge); };
  // An end that has stopped may stand for any value beyond it.
  if (std::max({-a.low, a.high, -b.low, b.high}) == huge) return unknown;
  if (sign == '+') return {limited(a.low + b.low), limited(a.high + b.high)};
  if (sign == '-') return {limited(a.low - b.high), limited(a.high - b.low)};
  const auto [low, high] = std::minmax(
      {product_of(a.low, b.low), product_of(a.low, b.high), product_of(a.high, b.low), product_of(a.high, b.high)});
  return {low, high};
}

void range_finder::start_function(const ASTContext& ast, const local_variables& variables) {
  ast_ = &ast;
  variables_ = &variables;
  known_.clear();
}

value_range range_finder::range_of(const Expr& expression) {
  const QualType type = expression.getType();
  if (type.isNull() || !type->isIntegralOrEnumerationType() || ast_->getIntWidth(type) > 64) return unknown;
  const value_range any = range_of_type(type, *ast_);
  // A variable's initializer may name the variable.
  if (const auto [entry, is_new] = known_.try_emplace(&expression, any); !is_new) return entry->second;
  const value_range found = expression.isValueDependent() ? any : work_out(expression);
  return known_[&expression] = found.is_within(any) ? found : any;
}

value_range range_finder::work_out(const Expr& expression) {
  const Expr* bare = expression.IgnoreParens();
  if (bare != &expression) return range_of(*bare);
  if (const auto* binary = dyn_cast<BinaryOperator>(bare)) return range_of_operator(*binary);
  if (const auto* conversion = dyn_cast<CastExpr>(bare);
      conversion && conversion->getSubExpr()->getType()->isIntegralOrEnumerationType() &&
      conversion->getCastKind() != CK_LValueBitCast && !bare->isEvaluatable(*ast_))
    return range_of(*conversion->getSubExpr());
  if (Expr::EvalResult constant; bare->EvaluateAsInt(constant, *ast_)) {
    const llvm::APSInt& value = constant.Val.getInt();
    const __int128_t number = value.isSigned() ? __int128_t{value.getSExtValue()} : __int128_t{value.getZExtValue()};
    return {number, number};
  }
  if (const auto* choice = dyn_cast<ConditionalOperator>(bare)) {
    const value_range a = range_of(*choice->getTrueExpr()), b = range_of(*choice->getFalseExpr());
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  if (const auto* unary = dyn_cast<UnaryOperator>(bare); unary && unary->getOpcode() == UO_Minus)
    return exact_range('-', {}, range_of(*unary->getSubExpr()));
  if (const auto* member = dyn_cast<MemberExpr>(bare)) return range_of_index(*member);
  const auto* use = dyn_cast<DeclRefExpr>(bare);
  return use ? range_of_variable(*use) : unknown;
}

value_range range_finder::range_of_variable(const DeclRefExpr& use) {
  const auto* variable = dyn_cast<VarDecl>(use.getDecl());
  if (!variable) return unknown;
  if (const Expr* value = variables_->only_value_of(*variable)) return range_of(*value);
  const local_variables::counter* counter = variables_->counter_at(use);
  if (!counter) return unknown;

  const auto* unary = dyn_cast<UnaryOperator>(counter->step);
  const auto* compound = dyn_cast<CompoundAssignOperator>(counter->step);
  if (compound && compound->getOpcode() != BO_AddAssign && compound->getOpcode() != BO_SubAssign) return unknown;
  const bool adds = unary ? unary->isIncrementOp() : compound->getOpcode() == BO_AddAssign;
  const value_range step = unary ? value_range{1, 1} : range_of(*compound->getRHS());
  const value_range first = range_of(*variable->getInit()), bound = range_of(*counter->condition->getRHS());
  const BinaryOperatorKind test = counter->condition->getOpcode();
  if (step.low < 0 || adds != (test == BO_LT || test == BO_LE)) return unknown;
  const value_range inside = adds ? value_range{first.low, std::max(first.low, bound.high - (test == BO_LT))}
                                  : value_range{std::min(first.high, bound.low + (test == BO_GT)), first.high};
  // That holds only if the counter neither wraps at its last step, nor is changed by the comparison's conversion.
  const value_range compared = range_of_type(counter->condition->getLHS()->getType(), *ast_);
  const value_range after = exact_range(adds ? '+' : '-', inside, step);
  // A step that is worked out in the counter's own signed type does not wrap: it is undefined, and is itself checked.
  const QualType step_type = unary ? use.getType() : compound->getComputationResultType();
  const bool cannot_wrap = step_type->isSignedIntegerType() && ast_->getIntWidth(step_type) >= 32 &&
                           ast_->hasSameUnqualifiedType(step_type, use.getType());
  const bool is_whole = first.is_within(compared) && inside.is_within(compared) &&
                        ((cannot_wrap && (adds || compared.low < 0)) ||
                         (after.is_within(range_of_type(use.getType(), *ast_)) && after.is_within(compared)));
  return is_whole ? inside : unknown;
}

value_range range_finder::range_of_operator(const BinaryOperator& binary) {
  if (binary.isAssignmentOp() || binary.isCommaOp()) return unknown;
  const value_range a = range_of(*binary.getLHS()), b = range_of(*binary.getRHS());
  const bool is_shift_by_constant = a.low >= 0 && b.low == b.high && b.low >= 0 && b.low < 64;
  switch (binary.getOpcode()) {
  case BO_Add: return exact_range('+', a, b);
  case BO_Sub: return exact_range('-', a, b);
  case BO_Mul: return exact_range('*', a, b);
  case BO_Div:
    return b.low > 0 ? value_range{a.low / (a.low < 0 ? b.low : b.high), a.high / (a.high < 0 ? b.high : b.low)}
                     : unknown;
  case BO_Rem: return b.low >= 0 && b.high > 0 ? value_range{a.low < 0 ? 1 - b.high : 0, b.high - 1} : unknown;
  case BO_And:
    return a.low >= 0 || b.low >= 0 ? value_range{0, std::min(a.low < 0 ? huge : a.high, b.low < 0 ? huge : b.high)}
                                    : unknown;
  case BO_Shr: return is_shift_by_constant ? value_range{a.low >> b.low, a.high >> b.low} : unknown;
  case BO_Shl:
    return is_shift_by_constant ? exact_range('*', a, {__int128_t{1} << b.low, __int128_t{1} << b.low}) : unknown;
  default: return unknown;
  }
}

} // namespace culprit::tool
