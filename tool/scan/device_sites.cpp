// Asserts, traps, and the calls of functions that do nothing but fail.
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "llvm/Support/Regex.h"

namespace culprit::tool {

using namespace clang;

namespace {

bool is_null_store(const Stmt& statement, ASTContext& ast) {
  const auto* store = dyn_cast<BinaryOperator>(&statement);
  if (!store || store->getOpcode() != BO_Assign) return false;
  const Expr* pointer = nullptr;
  const Expr* target = store->getLHS()->IgnoreParens();
  if (const auto* unary = dyn_cast<UnaryOperator>(target); unary && unary->getOpcode() == UO_Deref)
    pointer = unary->getSubExpr();
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(target)) {
    const auto* index = dyn_cast<IntegerLiteral>(element->getIdx()->IgnoreParenImpCasts());
    if (index && index->getValue() == 0) pointer = element->getBase();
  }
  if (!pointer) return false;
  pointer = pointer->IgnoreParenCasts();
  return isa<IntegerLiteral, GNUNullExpr, CXXNullPtrLiteralExpr>(pointer) &&
         pointer->isNullPointerConstant(ast, Expr::NPC_ValueDependentIsNotNull);
}

std::optional<site_form> form_of_call(StringRef name) {
  if (name == "culprit_scan_assert" || name == "culprit_scan_kept_assert" || name == "culprit_scan_no_assert")
    return site_form::assert_macro;
  if (name == "culprit_scan_check") return site_form::check_macro;
  if (name == "culprit_scan_fail") return site_form::fail_macro;
  if (name == "__assert_fail" || name == "__assertfail") return site_form::assert_call;
  if (name == "__trap" || name == "__builtin_trap") return site_form::trap_call;
  return std::nullopt;
}

bool function_always_fails(scan_context& context, const FunctionDecl& function);

bool fails_at_once(scan_context& context, const Stmt& statement) {
  if (is_trap_assembly(assembly_text(statement)) || is_null_store(statement, context.ast)) return true;
  const auto* expression = dyn_cast<Expr>(&statement);
  if (!expression) return false;
  expression = expression->IgnoreParenCasts();
  if (isa<CXXThrowExpr>(expression)) return true;
  const auto* call = dyn_cast<CallExpr>(expression);
  if (!call) return false;
  const StringRef name = global_callee(*call).name;
  const std::optional<site_form> form = form_of_call(name);
  if (!form) return call->getDirectCallee() && function_always_fails(context, *call->getDirectCallee());
  if (form != site_form::assert_macro && form != site_form::check_macro) return true;
  bool holds = true;
  return name != "culprit_scan_no_assert" && !call->getArg(0)->isValueDependent() &&
         call->getArg(0)->EvaluateAsBooleanCondition(holds, context.ast) && !holds;
}

/// True if `statement` always fails, false if it may leave the function first, and nothing if it goes on.
std::optional<bool> outcome_of(scan_context& context, const Stmt& statement) {
  if (const auto* loop = dyn_cast<DoStmt>(&statement))
    if (!any_in(loop, [](const Stmt& inner) { return isa<BreakStmt, ContinueStmt>(inner); }))
      return outcome_of(context, *loop->getBody());
  if (const auto* block = dyn_cast<CompoundStmt>(&statement)) {
    for (const Stmt* inner : block->body())
      if (const std::optional<bool> outcome = outcome_of(context, *inner)) return outcome;
    return std::nullopt;
  }
  if (fails_at_once(context, statement)) return true;
  if (any_in(&statement, [](const Stmt& inner) { return isa<ReturnStmt, GotoStmt>(inner); })) return false;
  return std::nullopt;
}

bool function_always_fails(scan_context& context, const FunctionDecl& function) {
  const FunctionDecl* definition = nullptr;
  const Stmt* body = function.getBody(definition);
  if (!body || context.log.file_of(definition->getLocation()) < 0) return false;
  return remembered(context.always_fails, function, [&] { return outcome_of(context, *body).value_or(false); });
}

struct format_needs {
  unsigned arguments = 0;
  /// Bit n is set if argument n is for a `%s`.
  std::uint64_t texts = 0;
};

format_needs needs_of(StringRef format) {
  format_needs needs;
  auto& [argument, texts] = needs;
  for (size_t at = format.find('%'); at != StringRef::npos && argument < 64; at = format.find('%', at + 1)) {
    const size_t conversion = format.find_first_not_of("-+ #0123456789.*hlLjzt", at + 1);
    if (conversion == StringRef::npos) break;
    argument += format.slice(at, conversion).count('*');
    if (format[conversion] == 's' && argument < 64) texts |= std::uint64_t{1} << argument;
    if (format[conversion] != '%') ++argument;
    at = conversion;
  }
  return needs;
}

std::string literal_argument(const CallExpr& call, unsigned index) {
  const StringLiteral* literal = index < call.getNumArgs() ? as_string_literal(call.getArg(index)) : nullptr;
  return literal ? literal->getString().str() : "";
}

void note_format(site_fact& site, const CallExpr& call, unsigned index) {
  const std::string format = literal_argument(call, index);
  if (!format.empty()) site.message = format;
  const format_needs needs = needs_of(format);
  site.text_arguments = needs.texts;
  const bool has_pack = llvm::any_of(call.arguments(), llvm::IsaPred<PackExpansionExpr>);
  // nvcc diagnoses every other mismatch.
  if (!has_pack && call.getNumArgs() < index + 1 + needs.arguments)
    site.refusal = "its format has more conversions than it has arguments";
  site.has_arguments = call.getNumArgs() > index + 1;
}

bool is_in_extended_lambda(const FunctionDecl* function) {
  bool found = false;
  for (const DeclContext* scope = function; scope; scope = scope->getParent())
    if (const auto* outer = dyn_cast<FunctionDecl>(scope); outer && outer != function)
      found = found || sides_of(outer).host;
  return found;
}

void find_named_site(scan_context& context, const visit& at, const CallExpr& call, const callee_name& callee,
                     site_form form) {
  context.accounted.insert(callee.location);
  const bool is_macro = callee.name.starts_with("culprit_scan_");
  const SourceLocation token = is_macro ? context.macro_name_of(callee.location) : callee.location;
  site_fact* site = context.site_at(form, {callee.location, callee.location, {token, call.getEndLoc()}}, at);
  if (!site) return;
  site->token = form == site_form::assert_macro  ? "assert"
                : form == site_form::check_macro ? "CULPRIT_ASSERT"
                : form == site_form::fail_macro  ? "CULPRIT_FAIL"
                                                 : callee.name;
  switch (form) {
  case site_form::assert_macro:
  case site_form::check_macro: {
    site->compiled_out = callee.name == "culprit_scan_no_assert";
    site->text = literal_argument(call, site->compiled_out ? 0 : 1);
    if (site->compiled_out) break;
    site->kept = callee.name == "culprit_scan_kept_assert";
    site->in_extended_lambda = is_in_extended_lambda(at.function);
    if (site->kept && call.containsErrors()) site->refusal = "its condition does not compile under NDEBUG";
    const bool needs_no_return =
        at.function && (!at.function->getReturnType()->isVoidType() || at.function->isNoReturn());
    if (needs_no_return && fails_at_once(context, call)) site->may_go_first = false;
    if (form == site_form::check_macro) note_format(*site, call, 2);
    if (const auto* cast = dyn_cast<CXXStaticCastExpr>(call.getArg(0)->IgnoreImplicit()))
      note_comparison(context, *site, *cast->getSubExprAsWritten(), site->text);
    break;
  }
  case site_form::fail_macro: note_format(*site, call, 0); break;
  case site_form::assert_call:
    site->text = literal_argument(call, 0);
    if (site->text.empty()) site->message = "%s";
    site->text_arguments = site->text.empty();
    break;
  default: break;
  }
}

void find_assembly_site(scan_context& context, const visit& at) {
  static const llvm::Regex has_trap("(^|[^[:alnum:]_.])trap[[:space:]]*;");
  const std::string text = assembly_text(at.statement);
  if (!is_trap_assembly(text) && !has_trap.match(text)) return;
  const SourceLocation keyword = at.statement.getBeginLoc();
  site_fact* site = context.site_at(site_form::trap_assembly, {keyword, keyword, at.statement.getSourceRange()}, at);
  if (site && !is_trap_assembly(text)) site->refusal = "the trap is one of several instructions in its assembly";
}

void find_caller(scan_context& context, const visit& at, const CallExpr& call) {
  const FunctionDecl* callee = call.getDirectCallee();
  if (!callee || isa<CXXOperatorCallExpr, CUDAKernelCallExpr>(call) || !at.function) return;
  // Only the outermost call of a chain of such functions says anything.
  if (!function_always_fails(context, *callee) || function_always_fails(context, *at.function)) return;
  const SourceRange range = call.getSourceRange();
  site_fact* site = context.site_at(site_form::caller, {call.getRParenLoc(), range, range}, at);
  if (!site) return;
  site->text = display_name(callee);
  site->is_statement = callee->isNoReturn() && is_whole_statement(at.statement, at.path);
}

} // namespace

void find_device_site(scan_context& context, const visit& at) {
  if (isa<GCCAsmStmt>(at.statement)) return find_assembly_site(context, at);
  if (is_null_store(at.statement, context.ast)) {
    const auto& store = cast<BinaryOperator>(at.statement);
    context.site_at(site_form::null_store, {store.getOperatorLoc(), store.getSourceRange(), store.getSourceRange()},
                    at);
    return;
  }
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  if (!call) return;
  const callee_name callee = global_callee(*call);
  if (const std::optional<site_form> form = form_of_call(callee.name))
    return find_named_site(context, at, *call, callee, *form);
  find_caller(context, at, *call);
}

} // namespace culprit::tool
