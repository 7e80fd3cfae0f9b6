#include "tool/scan/local_variables.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

const VarDecl* variable_named(const Expr* expression) {
  const auto* named = expression ? dyn_cast<DeclRefExpr>(expression->IgnoreParenImpCasts()) : nullptr;
  return named ? dyn_cast<VarDecl>(named->getDecl()) : nullptr;
}

void local_variables::start_function(const FunctionDecl& function) {
  *this = {};
  function_ = &function;
  walk(function.getBody(), [&](const Stmt& statement, statement_path path) {
    if (const VarDecl* changed = variable_named(changed_operand(statement))) ++changes_[changed];
    if (const auto* compound = dyn_cast<CompoundAssignOperator>(&statement);
        compound && llvm::is_contained({BO_AddAssign, BO_SubAssign}, compound->getOpcode()))
      ++additions_[variable_named(compound->getLHS())];
    if (const auto* use = dyn_cast<DeclRefExpr>(&statement); use && variable_named(use)) {
      const auto* call = path.empty() ? nullptr : dyn_cast<CXXOperatorCallExpr>(path.back());
      if (escapes(use, path) || (call && call->isAssignmentOp())) {
        changes_[variable_named(use)] += 2;
        escaped_.insert(variable_named(use));
      }
    }
    const auto* loop = dyn_cast<ForStmt>(&statement);
    if (!loop || !loop->getInc() || !loop->getCond()) return;
    const VarDecl* variable = variable_named(stepped_operand(*loop->getInc()));
    const auto* declaration = dyn_cast_or_null<DeclStmt>(loop->getInit());
    const auto* condition = dyn_cast<BinaryOperator>(loop->getCond()->IgnoreParens());
    if (variable && variable->hasInit() && declaration && llvm::is_contained(declaration->decls(), variable) &&
        condition && condition->isRelationalOp() && variable_named(condition->getLHS()) == variable)
      counters_[variable] = {condition, loop->getInc()};
  });
}

const Expr* local_variables::only_value_of(const VarDecl& variable) const {
  const QualType type = variable.getType();
  if (!variable.isLocalVarDecl() || !variable.hasLocalStorage() || type->isReferenceType() ||
      type.isVolatileQualified())
    return nullptr;
  const bool is_unchanged =
      type.isConstQualified() || (variable.getDeclContext() == function_ && !changes_.contains(&variable));
  return is_unchanged ? variable.getInit() : nullptr;
}

const Expr* local_variables::first_value_of_sum(const VarDecl& variable) const {
  const bool is_own =
      variable.isLocalVarDecl() && variable.getDeclContext() == function_ && !variable.getType()->isReferenceType();
  return is_own && changes_.lookup(&variable) == additions_.lookup(&variable) ? variable.getInit() : nullptr;
}

bool local_variables::is_private(const VarDecl& variable) const {
  return variable.getDeclContext() == function_ && !escaped_.contains(&variable);
}

const local_variables::counter* local_variables::counter_at(const DeclRefExpr& use) const {
  const VarDecl* variable = variable_named(&use);
  const auto found = counters_.find(variable);
  if (found == counters_.end() || changes_.lookup(variable) != 1 || variable->getType()->isReferenceType())
    return nullptr;
  return any_in(found->second.condition, [&](const Stmt& part) { return &part == &use; }) ? nullptr : &found->second;
}

} // namespace culprit::tool
