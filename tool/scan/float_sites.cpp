// The operations that --nan and --inf check: operators, calls of the math library, and conversions to a narrower type.
#include "tool/scan/operations.h"

#include "culprit/detail/record.h"

#include "clang/AST/ASTContext.h"
#include "llvm/Support/Regex.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// The functions whose result is NaN if any argument is.
constexpr const char* spreading_functions =
    "add|sub|mul|div|divide|fma|mad|cmadd|rcp|sqrt|rsqrt|cbrt|rcbrt|exp|exp2|exp10|expm1|log|log2|log10|log1p|logb|"
    "a?(sin|cos|tan)h?|atan2|sinpi|cospi|erfc?(inv)?|erfcx|normcdf(inv)?|[lt]gamma|[jy][01n]|cyl_bessel_i[01]|"
    "mod|remainder|remquo|dim|ldexp|scalbl?n|frexp|modf|floor|ceil|trunc|round|rint|nearbyint|nextafter";
constexpr const char* other_functions = "pow|r?hypot|r?norm[34]d|min|max";

/// Matches `sqrt`, `sqrtf`, `__fsqrt_rn`, `hsqrt`, `h2sqrt` and `__hadd2`, but not the functions that only copy a number or its sign.
llvm::Regex math_names(const std::string& functions, const std::string& suffixes) {
  return llvm::Regex("^(__builtin_|__)?(f|d|h|h2)?(" + functions + ")(f|2)?(_ieee)?(_r[nzud])?" + suffixes + "$");
}

bool is_number(QualType type, const ASTContext& ast) {
  return is_real(type) || is_integer(type, ast) || name_of(type->getAsCXXRecordDecl()) == "float2";
}

struct float_operation : operation {
  bool spreads_nan = true;
  /// For a conversion that is not a call.
  QualType target = {};
};

std::optional<float_operation> math_call_of(const CallExpr& call, const scan_context& context) {
  static const llvm::Regex spreading = math_names(spreading_functions, "(_approx)?"),
                           any = math_names(std::string(spreading_functions) + "|" + other_functions,
                                            "(_approx|_sat|_relu|_nan)?"),
                           narrowing("^__(floats?2?|double|u?int|u?ll|ushort)2(half|bfloat16|float)2?(_r[nzud])?$");
  const FunctionDecl* callee = call.getDirectCallee();
  if (!callee || !call.isPRValue() || !is_real(call.getType()) || !context.is_standard_or_builtin(*callee))
    return std::nullopt;
  const StringRef name = name_of(callee);
  const bool converts = context.request.options.inf && narrowing.match(name);
  // These two are the global overloads, which choose between copies.
  if ((!converts && !any.match(name)) || name == "min" || name == "max" || call.getNumArgs() > detail::most_operands)
    return std::nullopt;

  float_operation found{{.whole = &call, .form = operation_form::call, .mark = call.getRParenLoc(), .callee = callee}};
  for (const Expr* argument : call.arguments()) {
    if (isa<CXXDefaultArgExpr>(argument) || argument->getType()->isPointerType()) break;
    found.operands.push_back(&as_written(*argument));
  }
  found.spreads_nan = !converts && spreading.match(name);
  // The toolkit's own operators of the same sign call these, and ptxas may fuse them.
  found.sign = llvm::StringSwitch<char>(name)
                   .Cases({"__hmul", "__hmul2"}, '*')
                   .Cases({"__hadd", "__hadd2"}, '+')
                   .Cases({"__hsub", "__hsub2"}, '-')
                   .Default(converts ? conversion_sign : 0);
  return found;
}

std::optional<float_operation> conversion_of(const Expr& expression, const ASTContext& ast) {
  const Expr* value = nullptr;
  if (const auto* cast = dyn_cast<CastExpr>(&expression); cast && cast->getCastKind() == CK_FloatingCast)
    value = cast->getSubExpr();
  if (const auto* made = dyn_cast<CXXConstructExpr>(&expression); made && made->getNumArgs() == 1)
    value = made->getArg(0);
  if (const auto* call = dyn_cast<CXXOperatorCallExpr>(&expression); call && call->getOperator() == OO_Equal)
    value = call->getArg(1);
  const QualType target = expression.getType();
  if (!value || !is_real(target) || target->isSpecificBuiltinType(BuiltinType::Double)) return std::nullopt;
  // Where the value is converted twice, the inner conversion has no text of its own.
  value = &as_written(*value);
  const QualType from = value->getType();
  if (!from->isArithmeticType() || !is_number(from, ast) || ast.hasSameUnqualifiedType(from, target))
    return std::nullopt;
  if (from->isIntegerType() && (target->isFloatingType() || ast.getIntWidth(from) < 16)) return std::nullopt;
  return float_operation{{.whole = &expression,
                          .form = operation_form::conversion,
                          .sign = conversion_sign,
                          .operands = {value},
                          .mark = value->getEndLoc()},
                         false,
                         target};
}

/// Under --use_fast_math, nvcc rewrites `1 / sqrtf(x)` and the like only where it sees them in one function. So a division stays where
/// it is written, if its text allows.
float_operation with_form(operation found, scan_context& context) {
  const auto can_edit = [&](const Expr* part) {
    return llvm::expectedToOptional(context.anchor_of(part->getSourceRange())).has_value();
  };
  if (found.sign == '/' && !found.assigns && can_edit(found.whole) && llvm::all_of(found.operands, can_edit))
    found.form = operation_form::call;
  return {found};
}

std::optional<float_operation> float_operation_of(const Expr& expression, scan_context& context) {
  if (const std::optional<operation> found = operator_of(expression))
    return found->form == operation_form::infix && found->sign != '%' ? std::optional(with_form(*found, context))
                                                                      : std::nullopt;
  if (const auto* call = dyn_cast<CallExpr>(&expression); call && !isa<CXXOperatorCallExpr>(call))
    return math_call_of(*call, context);
  return context.request.options.inf ? conversion_of(expression, context.ast) : std::nullopt;
}

bool is_wanted(const float_operation& found, const scan_context& context) {
  // An operator that the program defines has checks in its own body.
  if (found.callee && context.log.file_of(found.callee->getLocation()) >= 0 &&
      !context.is_standard_or_builtin(*found.callee))
    return false;
  return is_real(found.whole->getType()) &&
         llvm::all_of(found.operands, [&](const Expr* operand) { return is_number(operand->getType(), context.ast); });
}

bool is_constant(const operation& found, const ASTContext& ast) {
  return !found.assigns &&
         llvm::all_of(found.operands, [&](const Expr* operand) { return operand->isEvaluatable(ast); });
}

bool may_be_product(const Expr& operand, const scan_context& context) {
  const auto* named = dyn_cast<DeclRefExpr>(operand.IgnoreParens());
  const auto* variable = named ? dyn_cast<VarDecl>(named->getDecl()) : nullptr;
  const Expr* first = variable ? context.variables.first_value_of_sum(*variable) : &operand;
  if (!is_real(operand.getType()) || (first && first->isEvaluatable(context.ast))) return false;
  const auto* sum = first ? dyn_cast<BinaryOperator>(first->IgnoreParens()) : nullptr;
  return !sum || !sum->isAdditiveOp();
}

void add_target(const float_operation& found, float_facts& facts, const scan_context& context, const visit& at) {
  const CXXRecordDecl* record = found.target->getAsCXXRecordDecl();
  facts.target.name = record ? "::" + record->getQualifiedNameAsString() : "float";
  // Where the text converts nothing there is no operation, which could say that the name differs.
  const bool is_in_argument = context.ast.getSourceManager().isMacroArgExpansion(found.mark);
  if (!at.function->getTemplateInstantiationPattern() && !is_in_argument) return;
  std::vector<const Stmt*> path = at.path.vec();
  path.push_back(found.whole);
  const std::string written = target_as_written(*found.operands.front(), path, context);
  facts.target.name.merge({""});
  facts.target.as_written = written;
}

} // namespace

void find_float_site(scan_context& context, const visit& at) {
  if (!context.request.options.checks_floats() || !may_have_arithmetic(context, at)) return;
  const std::optional<float_operation> found = float_operation_of(cast<Expr>(at.statement), context);
  if (!found) return;
  float_facts facts;
  facts.is_wanted = is_wanted(*found, context);
  facts.why_impossible = why_not_wrapped(*found, context, at);
  if (is_constant(*found, context.ast)) {
    facts.is_wanted = false;
    facts.why_impossible = "it is a constant in some instantiation";
  }
  if (!facts.is_wanted && (facts.why_impossible.empty() || !is_shared_text(*found, at))) return;

  const auto* body = dyn_cast_or_null<CompoundStmt>(at.function->getBody());
  const bool is_in_body = body && !at.path.empty() && at.path.front() == body;
  if (std::optional<anchor> brace =
          is_in_body ? llvm::expectedToOptional(context.anchor_of(body->getLBracLoc())) : std::nullopt)
    facts.brace = std::move(*brace);
  else
    facts.why_impossible = "it is outside the braces of a function";
  facts.spreads_nan = found->spreads_nan;
  for (const Expr* operand : found->operands)
    if (facts.is_wanted)
      facts.operands.push_back(
          {context.ast.getTypeSize(operand->getType()) > 32 ? 2U : 1U, may_be_product(*operand, context)});
  if (!found->target.isNull()) add_target(*found, facts, context, at);

  site_fact* site = add_operation(context, at, *found, facts);
  if (!site || !facts.is_wanted || !is_in_body || !site->refusal.empty()) return;
  if (const auto* cast = dyn_cast<ExplicitCastExpr>(at.path.back()); cast && found->form == operation_form::conversion)
    site->text = context.text_of(*cast);
  if (found->form == operation_form::call && site->parts.empty())
    for (const Expr* argument : found->operands) {
      llvm::Expected<anchor> text = context.anchor_of(argument->getSourceRange());
      if (!text) return void(site->refusal = toString(text.takeError()));
      site->parts.push_back(std::move(*text));
    }
  context.float_order.add(*found->whole, found->operands, site - context.facts.sites.data());
}

} // namespace culprit::tool
