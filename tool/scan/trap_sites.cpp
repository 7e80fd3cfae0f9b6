// `__trap()`, `__builtin_trap()`, `asm("trap;")`, and a store through a literal null pointer.
#include "tool/ptx/inline_assembly.h"
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"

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
  const std::string text = assembly_text(at.statement);
  const auto traps = [](const ptx::instruction& instruction) { return instruction.opcode == "trap"; };
  if (llvm::none_of(ptx::read_inline_assembly(text), traps)) return;
  const SourceLocation keyword = at.statement.getBeginLoc();
  site_fact* site =
      context.site_at(trap_facts{trap_form::assembly}, {keyword, keyword, at.statement.getSourceRange()}, at);
  if (site && !ptx::is_plain_trap(text)) site->refusal = "the trap is one of several instructions in its assembly";
}

/// `check(ok, __trap)`: the call that follows has no text of its own to edit.
void find_address_of_trap(scan_context& context, const visit& at, const DeclRefExpr& named) {
  const StringRef name = name_of(named.getDecl());
  const bool is_assert = assert_form_of(name) == assert_form::direct_call;
  if ((name != "__trap" && !is_assert) || !isa<FunctionDecl>(named.getDecl()) || is_callee(named, at.path)) return;
  const SourceLocation token = named.getLocation();
  const site_details details = is_assert ? site_details(assert_facts{}) : trap_facts{trap_form::call, name.str()};
  if (site_fact* site = context.site_at(details, {token, token, token}, at))
    site->refusal = "it is called through a pointer";
}

} // namespace

bool is_trap(const Stmt& statement, ASTContext& ast) {
  return is_trap_call(statement) || ptx::is_plain_trap(assembly_text(statement)) || is_null_store(statement, ast);
}

void find_trap_site(scan_context& context, const visit& at) {
  if (!at.may_run_on_device) return;
  if (isa<GCCAsmStmt>(at.statement)) return find_in_assembly(context, at);
  if (const auto* named = dyn_cast<DeclRefExpr>(&at.statement)) return find_address_of_trap(context, at, *named);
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
