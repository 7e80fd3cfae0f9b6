// Finds the terms of a condition. include/culprit/detail/terms.h says what they are, and record.h how they share slots.
#include "tool/scan/conditions.h"

#include "culprit/detail/record.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/Builtins.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Goes inside whatever leaves the truth of `condition` as it is.
const Expr& bare_condition(const Expr& condition) {
  const Expr* bare = condition.IgnoreImplicit();
  if (const auto* parenthesised = dyn_cast<ParenExpr>(bare)) return bare_condition(*parenthesised->getSubExpr());
  if (const auto* conversion = dyn_cast<ExplicitCastExpr>(bare); conversion && conversion->getType()->isBooleanType())
    if (const Expr* inner = conversion->getSubExprAsWritten(); inner->getType()->isScalarType())
      return bare_condition(*inner);
  if (const auto* call = dyn_cast<CallExpr>(bare); call && call->getBuiltinCallee() == Builtin::BI__builtin_expect)
    if (const Expr* inner = call->getArg(0)->IgnoreImplicit(); inner->getType()->isBooleanType())
      return bare_condition(*inner);
  return *bare->IgnoreUnlessSpelledInSource();
}

std::string without_blanks(std::string text) {
  llvm::erase(text, ' ');
  return text;
}

/// Whether an edit at `other` reaches just the copies of the text that an edit of the site does.
bool goes_with(const site_fact& site, const std::optional<anchor>& other) {
  return other && other->where.file == site.at.where.file && other->shared_arguments == site.at.shared_arguments;
}

class term_search {
public:
  term_search(scan_context& context, const site_fact& site) : context_(context), site_(site) {}

  /// Nothing if the terms cannot all be wrapped. The check passes if `condition` has the value `must_be`.
  std::optional<condition_terms> run(const Expr& condition, bool must_be) {
    found_.slot_count = add(condition, must_be, 0);
    std::set<place> places;
    for (const term& one : found_.terms) places.insert(one.at.where);
    // A fold expression repeats one text.
    if (!is_editable_ || places.empty() || places.size() != found_.terms.size() ||
        found_.slot_count > detail::most_term_slots)
      return std::nullopt;
    const std::string first = without_blanks(StringRef(found_.terms.front().text).ltrim("!(").rtrim(')').str());
    found_.names_failed = has_conjunction_ || !StringRef(without_blanks(site_.text)).contains(first);
    return found_;
  }

private:
  /// Returns how many slots it takes, from `slot` on.
  unsigned add(const Expr& written, bool must_be, unsigned slot) {
    const Expr& condition = bare_condition(written);
    if (const auto* negation = dyn_cast<UnaryOperator>(&condition); negation && negation->getOpcode() == UO_LNot)
      return add(*negation->getSubExpr(), !must_be, slot);
    const auto* binary = dyn_cast<BinaryOperator>(&condition);
    if (binary && binary->isLogicalOp()) {
      const bool needs_both = (binary->getOpcode() == BO_LAnd) == must_be;
      has_conjunction_ |= needs_both;
      const unsigned left = add(*binary->getLHS(), must_be, slot);
      const unsigned right = add(*binary->getRHS(), must_be, needs_both ? slot : slot + left);
      return needs_both ? std::max(left, right) : left + right;
    }
    // As in `a < b && "why"`.
    if (as_string_literal(&condition)) return 0;

    const std::optional<anchor> at = llvm::expectedToOptional(context_.anchor_of(condition.getSourceRange()));
    is_editable_ &= goes_with(site_, at);
    const std::string text = context_.text_of(condition);
    const bool is_tight = !isa<BinaryOperator, AbstractConditionalOperator, CXXOperatorCallExpr>(condition);
    found_.terms.push_back({at.value_or(anchor()), slot,
                            must_be    ? text
                            : is_tight ? "!" + text
                                       : "!(" + text + ")",
                            binary ? operands_of(context_, *binary, text) : std::nullopt});
    return 1;
  }

  scan_context& context_;
  const site_fact& site_;
  condition_terms found_;
  bool is_editable_ = true, has_conjunction_ = false;
};

std::optional<condition_terms> terms_of(scan_context& context, const visit& at, const site_fact& site,
                                        const Expr& condition, bool must_be) {
  // The terms are kept in a variable of a statement expression.
  const bool can_declare = at.function && !at.path.empty() && at.path.front() == at.function->getBody() &&
                           llvm::none_of(at.path, llvm::IsaPred<CXXDefaultArgExpr, CXXDefaultInitExpr>) &&
                           (!at.function->isConstexpr() || context.ast.getLangOpts().CPlusPlus14);
  if (!can_declare || !context.request.capture_operands || condition.containsErrors()) return std::nullopt;
  // The plain form keeps what the compiler knows of a check that always fails.
  if (context.constant_truth(condition) == !must_be) return std::nullopt;
  return term_search(context, site).run(condition, must_be);
}

/// The code that decides whether a call of `__assert_fail` runs.
struct guard {
  const Expr* condition = nullptr;
  /// The value of the condition with which it does not.
  bool must_be = true;
  /// Null for an `if`. Otherwise the `?:`, `||` or `&&` that has both the condition and the call.
  const Expr* expression = nullptr;
  const CallExpr* print = nullptr;
};

bool is_empty(const Stmt& statement) {
  const auto* block = dyn_cast<CompoundStmt>(&statement);
  return isa<NullStmt>(statement) || (block && block->body_empty());
}

const CallExpr* as_print(const Stmt& statement) {
  const auto* expression = dyn_cast<Expr>(&statement);
  const auto* call = expression ? dyn_cast<CallExpr>(expression->IgnoreParenCasts()) : nullptr;
  return call && global_callee(*call).name == "printf" ? call : nullptr;
}

guard guard_by_if(const IfStmt& branch, const Stmt& inner, const CallExpr* print) {
  // No jump may pass the declaration that takes the condition's place.
  if (branch.isConstexpr() || branch.getConditionVariable() || any_in(&branch, llvm::IsaPred<LabelStmt, SwitchCase>))
    return {};
  if (branch.getThen() == &inner) return {branch.getCond(), false, nullptr, print};
  return branch.getElse() == &inner && is_empty(*branch.getThen()) ? guard{branch.getCond(), true, nullptr, print}
                                                                   : guard();
}

guard guard_of(const visit& at) {
  const CallExpr* print = nullptr;
  const Stmt* inner = &at.statement;
  for (const Stmt* outer : llvm::reverse(at.path)) {
    const auto* binary = dyn_cast<BinaryOperator>(outer);
    const auto* choice = dyn_cast<ConditionalOperator>(outer);
    if (const auto* branch = dyn_cast<IfStmt>(outer)) return guard_by_if(*branch, *inner, print);
    if (choice && choice->getCond() != inner && choice->isPRValue() && !choice->getType()->isRecordType())
      return {choice->getCond(), choice->getFalseExpr() == inner, choice};
    if (binary && binary->isLogicalOp() && binary->getRHS() == inner)
      return {binary->getLHS(), binary->getOpcode() == BO_LOr, binary};
    if (const auto* block = dyn_cast<CompoundStmt>(outer)) {
      for (const Stmt* earlier : llvm::make_range(block->body_begin(), llvm::find(block->body(), inner)))
        if (print = as_print(*earlier); !print) return {};
    } else if (!isa<ParenExpr, CastExpr, FullExpr>(outer) && !(binary && binary->isCommaOp())) {
      return {};
    }
    inner = outer;
  }
  return {};
}

} // namespace

void read_terms(scan_context& context, const visit& at, site_fact& site, const Expr& condition) {
  auto& facts = site.as<assert_facts>();
  if (condition.containsUnexpandedParameterPack()) return facts.merge_terms(std::nullopt);
  if (!depends_on_types(condition)) facts.merge_terms(terms_of(context, at, site, condition, true));
}

const CallExpr* read_guarding_terms(scan_context& context, const visit& at, site_fact& site) {
  const guard found = guard_of(at);
  if (found.condition && depends_on_types(*found.condition)) return found.print;
  std::optional<condition_terms> terms;
  if (found.condition) terms = terms_of(context, at, site, *found.condition, found.must_be);
  if (terms) {
    terms->is_tested_by_if = !found.expression;
    terms->guard = llvm::expectedToOptional(
        context.anchor_of((found.expression ? found.expression : found.condition)->getSourceRange()));
    if (!goes_with(site, terms->guard)) terms.reset();
  }
  site.as<assert_facts>().merge_terms(terms);
  return found.print;
}

} // namespace culprit::tool
