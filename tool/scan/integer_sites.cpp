// The operations that --overflow checks. include/culprit/detail/integer_checks.h says what a target is.
#include "tool/scan/operations.h"

#include "culprit/detail/record.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

namespace {

bool is_exact_sign(char sign) { return sign == '+' || sign == '-' || sign == '*'; }

/// The type that it is worked out in, or null if it is not an operation of integers.
QualType integer_type_of(const operation& found, const ASTContext& ast) {
  const auto is_of_integer = [&](const Expr* operand) { return is_integer(operand->getType(), ast); };
  if (found.callee || !llvm::all_of(found.operands, is_of_integer)) return {};
  const auto* compound = dyn_cast<CompoundAssignOperator>(found.whole);
  const QualType type = compound ? compound->getComputationResultType() : found.whole->getType();
  return (ast.isPromotableIntegerType(type) ? ast.getPromotedIntegerType(type) : type)
      .getCanonicalType()
      .getUnqualifiedType();
}

/// Where a result goes.
struct use_of_result {
  /// The operation of the same type that needs its exact value.
  const Expr* user = nullptr;
  bool is_offset = false;
  /// The type that it is implicitly converted to, or null.
  QualType converted_to = {};

  bool has_target() const { return is_offset || !converted_to.isNull(); }
};

/// Whether the value of `inner` goes, perhaps through further sums, into an operator that makes sense of one that has wrapped.
bool is_reduced(const Stmt* inner, statement_path path) {
  for (const Stmt* outer : llvm::reverse(path)) {
    const auto* binary = dyn_cast<BinaryOperator>(outer);
    if (binary) {
      const BinaryOperatorKind kind = binary->isCompoundAssignmentOp()
                                          ? BinaryOperator::getOpForCompoundAssignment(binary->getOpcode())
                                          : binary->getOpcode();
      if (BinaryOperator::isBitwiseOp(kind)) return true;
      if (kind == BO_Rem || BinaryOperator::isShiftOp(kind)) return binary->getLHS() == inner;
      if (!(binary->isAdditiveOp() || kind == BO_Mul) || binary->isAssignmentOp() || binary->getType()->isPointerType())
        return false;
    } else if (!isa<ParenExpr, ImplicitCastExpr>(outer)) {
      return false;
    }
    inner = outer;
  }
  return false;
}

use_of_result use_of(const operation& found, statement_path path, const ASTContext& ast) {
  const QualType type = integer_type_of(found, ast);
  if (found.form == operation_form::step || !is_exact_sign(found.sign)) return {};
  if (found.assigns) return {.converted_to = found.whole->getType()};
  const Stmt* inner = found.whole;
  bool is_chosen = false;
  for (; !path.empty(); inner = path.back(), path = path.drop_back()) {
    const auto* choice = dyn_cast<ConditionalOperator>(path.back());
    if (!isa<ParenExpr>(path.back()) && !(choice && choice->getCond() != inner)) break;
    is_chosen |= choice != nullptr;
  }
  if (path.empty()) return {};
  const Stmt* outer = path.back();

  if (const auto* conversion = dyn_cast<ImplicitCastExpr>(outer)) {
    if (conversion->getCastKind() != CK_IntegralCast || conversion->isPartOfExplicitCast() || is_reduced(inner, path))
      return {};
    // `i - first < count` is a common way to test both ends of a range.
    const auto* comparison = path.size() > 1 ? dyn_cast<BinaryOperator>(path.end()[-2]) : nullptr;
    if (comparison && comparison->isComparisonOp() && found.sign == '-' &&
        conversion->getType()->isUnsignedIntegerType())
      return {};
    return {.converted_to = is_integer(conversion->getType(), ast) ? conversion->getType() : QualType()};
  }
  const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(outer);
  if (isa<ArraySubscriptExpr>(outer) || (overloaded && overloaded->getOperator() == OO_Subscript))
    return {.is_offset = true};
  const std::optional<operation> user = operator_of(*outer);
  if (!user || !is_exact_sign(user->sign)) return {};
  if (!user->callee && user->whole->getType()->isPointerType()) return {.is_offset = true};
  const QualType users_type = integer_type_of(*user, ast);
  return {.user = !is_chosen && users_type == type ? user->whole : nullptr};
}

/// The exact values that arrive unchanged, as detail::arrival has it. Nothing if any value may.
std::optional<value_range> allowed_range(const use_of_result& use, QualType type, const ASTContext& ast) {
  const value_range own = range_of_type(type, ast);
  if (use.is_offset) return ast.getIntWidth(type) < 64 ? own : value_range{INT64_MIN, own.high};
  if (use.converted_to.isNull() || ast.getIntWidth(use.converted_to) < 32) return std::nullopt;
  if (ast.getIntWidth(use.converted_to) > ast.getIntWidth(type)) return own;
  return use.converted_to->isSignedIntegerType() ? std::optional(range_of_type(use.converted_to, ast)) : std::nullopt;
}

/// Whether the result goes, through the operations that use it, to a target that does not allow it to wrap.
bool reaches_target(const operation& found, statement_path path, const ASTContext& ast) {
  const use_of_result use = use_of(found, path, ast);
  const std::optional<operation> user = use.user ? operator_of(*use.user) : std::nullopt;
  if (!user) return allowed_range(use, integer_type_of(found, ast), ast).has_value();
  return reaches_target(*user, path.take_front(llvm::find(path, use.user) - path.begin()), ast);
}

/// The range of an operation before it wraps. That of an operand which is such an operation is taken before it wraps too.
value_range exact_range_of(const operation& found, QualType type, scan_context& context) {
  const auto range_of = [&](const Expr& operand) {
    const std::optional<operation> inner = operator_of(*operand.IgnoreParens());
    const bool hands_on = inner && !inner->assigns && is_exact_sign(inner->sign) && type->isUnsignedIntegerType() &&
                          integer_type_of(*inner, context.ast) == type;
    return hands_on ? exact_range_of(*inner, type, context) : context.ranges.range_of(operand);
  };
  const value_range last = range_of(*found.operands.back());
  if (found.form == operation_form::negation) return exact_range('-', {}, last);
  if (found.form == operation_form::step) return exact_range(found.sign, last, {1, 1});
  return exact_range(found.sign, range_of(*found.operands.front()), last);
}

std::string name_of_type(QualType type) {
  if (const auto* enumeration = type->getAsEnumDecl()) type = enumeration->getIntegerType();
  return type.getCanonicalType().getUnqualifiedType().getAsString();
}

void judge_division(const operation& found, QualType type, integer_facts& facts, scan_context& context) {
  const value_range divisor = context.ranges.range_of(*found.operands.back());
  const value_range dividend = context.ranges.range_of(*found.operands.front());
  facts.may_be_undefined = divisor.has(0) || (type->isSignedIntegerType() && divisor.has(-1) &&
                                              dividend.has(range_of_type(type, context.ast).low));
  facts.target.name = {"void"};
}

void judge_exact_operation(const operation& found, QualType type, integer_facts& facts, scan_context& context,
                           const visit& at) {
  const ASTContext& ast = context.ast;
  const value_range own = range_of_type(type, ast);
  value_range exact = exact_range_of(found, type, context);
  const use_of_result use = use_of(found, at.path, ast);
  if (type->isSignedIntegerType()) {
    facts.may_be_undefined = !exact.is_within(own);
    exact = {std::max(exact.low, own.low), std::min(exact.high, own.high)};
  }
  const std::optional<value_range> allowed = allowed_range(use, type, ast);
  facts.may_arrive_wrong = allowed && !exact.is_within(*allowed);
  facts.may_wrap = use.user && !exact.is_within(own) && reaches_target(found, at.path, ast);
  const __int128_t half = __int128_t{1} << (ast.getIntWidth(type) - 1);
  if (!exact.is_within({INT64_MIN, INT64_MAX})) facts.exact_bits &= ~detail::exact_is_narrow;
  if (!exact.is_within(own)) facts.exact_bits &= ~detail::exact_is_value;
  if (!exact.is_within({-half, half - 1})) facts.exact_bits &= ~detail::exact_is_signed_value;

  const bool is_converted = !use.converted_to.isNull();
  facts.target.name = use.is_offset  ? "culprit::detail::as_offset"
                      : is_converted ? name_of_type(use.converted_to)
                                     : "void";
  if (!found.assigns && is_shared_text(found, at))
    facts.target.as_written = target_as_written(*found.whole, at.path, context);

  const std::optional<operation> user = use.user ? operator_of(*use.user) : std::nullopt;
  const std::optional<anchor> users_text =
      user ? llvm::expectedToOptional(context.anchor_of(user->wrapped().getSourceRange())) : std::nullopt;
  facts.user = user && users_text ? key_of(*users_text, user->form) : "";
}

} // namespace

void find_integer_site(scan_context& context, const visit& at) {
  if (!context.request.options.overflow || !may_have_arithmetic(context, at)) return;
  const std::optional<operation> found = operator_of(at.statement);
  // A range-for's own code has no text.
  if (!found || found->operands.back()->getBeginLoc() == found->mark) return;
  if (const VarDecl* root = root_variable(found->operands.front()); root && root->isImplicit()) return;

  integer_facts facts;
  facts.why_impossible = why_not_wrapped(*found, context, at);
  const QualType type = integer_type_of(*found, context.ast);
  facts.has_other_types = type.isNull();
  facts.is_wanted = !type.isNull();
  if (facts.is_wanted && is_exact_sign(found->sign))
    judge_exact_operation(*found, type, facts, context, at);
  else if (facts.is_wanted)
    judge_division(*found, type, facts, context);
  if (facts.is_wanted && found->whole->isEvaluatable(context.ast)) {
    // The compiler checks a constant itself.
    facts.may_be_undefined = facts.may_arrive_wrong = false;
    if (!context.ast.getLangOpts().CPlusPlus14)
      facts.why_impossible = "it is a constant of C++11 in some instantiation";
  }
  // An operation that hands on nothing may still have to take an operand's exact value.
  const bool may_be_user = facts.is_wanted && type->isUnsignedIntegerType() && is_exact_sign(found->sign);
  if (facts.may_be_undefined || facts.may_arrive_wrong || may_be_user || is_shared_text(*found, at))
    add_operation(context, at, *found, facts);
}

} // namespace culprit::tool
