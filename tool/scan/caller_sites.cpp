// The calls of device functions that do nothing but fail, such as a helper that prints and traps. The helper's own line would
// say little, so its report names the call too.
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

namespace {

bool always_fails(scan_context& context, const FunctionDecl& function);

bool fails_at_once(scan_context& context, const Stmt& statement) {
  const auto* expression = dyn_cast<Expr>(&statement);
  if (is_trap(statement, context.ast)) return true;
  if (!expression) return false;
  expression = expression->IgnoreParenCasts();
  if (isa<CXXThrowExpr>(expression)) return true;
  const auto* call = dyn_cast<CallExpr>(expression);
  if (!call) return false;
  return is_trap(*call, context.ast) || is_failing_assert(*call, context.ast) ||
         (call->getDirectCallee() && always_fails(context, *call->getDirectCallee()));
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

bool always_fails(scan_context& context, const FunctionDecl& function) {
  const FunctionDecl* definition = nullptr;
  const Stmt* body = function.getBody(definition);
  if (!body || context.log.file_of(definition->getLocation()) < 0) return false;
  return answer_once(context.always_fails, function, [&] { return outcome_of(context, *body).value_or(false); });
}

} // namespace

void find_caller_site(scan_context& context, const visit& at) {
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  const FunctionDecl* callee = call && at.may_run_on_device ? call->getDirectCallee() : nullptr;
  if (!callee || isa<CXXOperatorCallExpr, CUDAKernelCallExpr>(call) || !at.function) return;
  // Only the outermost call of a chain of such functions says anything.
  if (!always_fails(context, *callee) || always_fails(context, *at.function)) return;
  // A program may define one of these itself. Its call is a site of another kind all the same.
  if (assert_form_of(global_callee(*call).name) || is_trap(*call, context.ast)) return;
  const SourceRange range = call->getSourceRange();
  site_fact* site = context.site_at(caller_facts{}, {call->getRParenLoc(), range, range}, at);
  if (!site) return;
  site->text = display_name(callee);
  // The failure itself is still reported.
  site->is_optional = true;
  site->as<caller_facts>().is_noreturn_statement = callee->isNoReturn() && is_whole_statement(at.statement, at.path);
}

} // namespace culprit::tool
