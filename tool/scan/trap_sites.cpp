// `__trap()`, `__builtin_trap()`, `asm("trap;")`, and a store through a literal null pointer.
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

bool is_trap_call(const Stmt& statement) {
  const auto* call = dyn_cast<CallExpr>(&statement);
  const StringRef name = call ? global_callee(*call).name : "";
  return name == "__trap" || name == "__builtin_trap";
}

void find_in_assembly(scan_context& context, const visit& at) {
  static const llvm::Regex has_trap("(^|[^[:alnum:]_.])trap[[:space:]]*;");
  const std::string text = assembly_text(at.statement);
  if (!is_trap_assembly(text) && !has_trap.match(text)) return;
  const SourceLocation keyword = at.statement.getBeginLoc();
  site_fact* site =
      context.site_at(trap_facts{trap_form::assembly}, {keyword, keyword, at.statement.getSourceRange()}, at);
  if (site && !is_trap_assembly(text)) site->refusal = "the trap is one of several instructions in its assembly";
}

} // namespace

bool is_trap(const Stmt& statement, ASTContext& ast) {
  return is_trap_call(statement) || is_trap_assembly(assembly_text(statement)) || is_null_store(statement, ast);
}

void find_trap_site(scan_context& context, const visit& at) {
  if (!at.may_run_on_device) return;
  if (isa<GCCAsmStmt>(at.statement)) return find_in_assembly(context, at);
  if (is_null_store(at.statement, context.ast)) {
    const auto& store = cast<BinaryOperator>(at.statement);
    const SourceRange range = store.getSourceRange();
    context.site_at(trap_facts{trap_form::null_store}, {store.getOperatorLoc(), range, range}, at);
  } else if (is_trap_call(at.statement)) {
    const auto [name, token] = global_callee(cast<CallExpr>(at.statement));
    const trap_facts facts{trap_form::call, name.str()};
    site_fact* site = context.site_at(facts, {token, token, {token, at.statement.getEndLoc()}}, at);
    if (!site) return;
    site->can_be_bypassed &= can_be_bypassed(at.statement, at.path, context.ast);
    if (at.function && (!at.function->getReturnType()->isVoidType() || at.function->isNoReturn()))
      site->as<trap_facts>().must_not_return = true;
  }
}

} // namespace culprit::tool
