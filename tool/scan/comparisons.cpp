// Decides whether a condition can be taken apart by include/culprit/detail/operands.h, and how.
#include "tool/scan/conditions.h"

#include "clang/AST/ASTContext.h"
#include "llvm/ADT/StringExtras.h"

namespace culprit::tool {

using namespace clang;

namespace {

constexpr size_t max_enumerators = 256;

bool is_literal(StringRef text) {
  text = text.ltrim("+- ");
  return llvm::is_contained({"NULL", "__null", "nullptr", "true", "false"}, text) ||
         (text.starts_with("'") && text.ends_with("'") && text.size() <= 8) ||
         (!text.empty() && (llvm::isDigit(text[0]) || text[0] == '.') && text.find_first_of(" */<>&|(") == text.npos);
}

std::string enumerators_of(QualType type) {
  const EnumDecl* declaration = type->getAsEnumDecl();
  if (!declaration) return "";
  const std::string scope = declaration->isScoped() ? declaration->getNameAsString() + "::" : "";
  std::string lines;
  size_t count = 0;
  for (const EnumConstantDecl* enumerator : declaration->enumerators()) {
    if (++count > max_enumerators) break;
    lines += toString(enumerator->getInitVal(), 10) + " " + scope + enumerator->getNameAsString() + "\n";
  }
  return lines;
}

bool is_plain_number(QualType type, const ASTContext& ast) {
  return (type->isBuiltinType() && type->isIntegerType() && ast.getTypeSize(type) <= 64) ||
         ast.hasSameUnqualifiedType(type, ast.FloatTy) || ast.hasSameUnqualifiedType(type, ast.DoubleTy);
}

/// `converted` is the operand as the built-in operator gets it.
std::optional<operand> capture_of(const Expr& converted, ASTContext& ast) {
  const Expr* written = converted.IgnoreUnlessSpelledInSource()->IgnoreParenImpCasts();
  const QualType type = converted.getType().getCanonicalType().getUnqualifiedType();
  operand result;
  if (type->isPointerType()) {
    if (written->isNullPointerConstant(ast, Expr::NPC_ValueDependentIsNotNull)) result.type = "decltype(nullptr)";
    return written->getType()->isRecordType() && result.type.empty() ? std::nullopt : std::optional(result);
  }
  result.enumerators = enumerators_of(written->getType());
  if (type->isEnumeralType()) return written->getType()->isRecordType() ? std::nullopt : std::optional(result);
  if (!is_plain_number(type, ast)) return std::nullopt;
  if (written->refersToBitField() || written->getType()->isRecordType())
    result.type = type.getAsString(ast.getPrintingPolicy());
  return result;
}

/// A condition is rewritten as `operands<>() <= CONDITION`, where `<=` captures the left operand. If that operand is itself a
/// comparison, as in `a < b == c`, it would capture only `a`.
bool binds_like_comparison(const Expr& left) {
  const Expr* written = left.IgnoreImplicit();
  if (const auto* binary = dyn_cast<BinaryOperator>(written)) return binary->isComparisonOp();
  if (const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(written)) return overloaded->isComparisonOp();
  return isa<CXXRewrittenBinaryOperator>(written);
}

std::optional<comparison> comparison_of(scan_context& context, const Expr& condition, StringRef text) {
  unsigned parentheses = 0;
  const Expr* top = &condition;
  for (bool has_reason = false;;) {
    top = top->IgnoreImplicit();
    const auto* conjunction = dyn_cast<BinaryOperator>(top);
    if (const auto* parenthesised = dyn_cast<ParenExpr>(top)) {
      ++parentheses;
      top = parenthesised->getSubExpr();
    } else if (conjunction && conjunction->getOpcode() == BO_LAnd && !std::exchange(has_reason, true) &&
               as_string_literal(conjunction->getRHS())) {
      top = conjunction->getLHS();
    } else {
      break;
    }
  }
  const auto* compare = dyn_cast<BinaryOperator>(top);
  std::optional<comparison> result = compare ? operands_of(context, *compare, text) : std::nullopt;
  if (result) result->parentheses = parentheses;
  return result;
}

} // namespace

std::optional<comparison> operands_of(scan_context& context, const BinaryOperator& compare, StringRef text) {
  if (!(compare.isRelationalOp() || compare.isEqualityOp()) || binds_like_comparison(*compare.getLHS()))
    return std::nullopt;

  comparison result;
  const auto sides = split_at_operator(text, compare.getOpcodeStr());
  for (const bool is_right : {false, true}) {
    const Expr& side = is_right ? *compare.getRHS() : *compare.getLHS();
    std::optional<operand> captured = capture_of(side, context.ast);
    if (!captured) return std::nullopt;
    captured->text = !sides ? context.text_of(side) : is_right ? sides->second : sides->first;
    if (is_literal(captured->text)) captured->text.clear();
    result.operands[is_right] = std::move(*captured);
  }
  // With nothing to show, the plain form keeps what the compiler knows of a constant condition.
  if (result.operands[0].text.empty() && result.operands[1].text.empty()) return std::nullopt;
  return result;
}

bool depends_on_types(const Expr& condition) {
  return any_in(&condition, [](const Stmt& part) { return isa<Expr>(part) && cast<Expr>(part).isTypeDependent(); });
}

void read_comparison(scan_context& context, assert_facts& facts, const Expr& condition, StringRef text) {
  if (condition.containsErrors()) facts.comparison_varies = true;
  if (!context.request.capture_operands || facts.comparison_varies) return;
  if (!depends_on_types(condition)) facts.merge_comparison(comparison_of(context, condition, text));
}

} // namespace culprit::tool
