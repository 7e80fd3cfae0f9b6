#include "tool/scan/local_pointers.h"

#include "tool/scan/call_targets.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// The variable that `pointer` leads into, or the pointer variable that it is made from. Null if it is read from an object.
const VarDecl* source_of(const Expr& pointer) {
  const Expr* bare = pointer.IgnoreParenCasts();
  if (const auto* sum = dyn_cast<BinaryOperator>(bare); sum && sum->isAdditiveOp())
    return source_of(sum->getLHS()->getType()->isPointerType() ? *sum->getLHS() : *sum->getRHS());
  if (isa<DeclRefExpr>(bare)) return root_variable(bare);
  const auto* address = dyn_cast<UnaryOperator>(bare);
  const Expr* object = address && address->getOpcode() == UO_AddrOf ? address->getSubExpr()->IgnoreParens() : bare;
  if (object == bare && !bare->getType()->isArrayType()) return nullptr;
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(object)) return source_of(*element->getBase());
  return is_named(*object) ? root_variable(object) : nullptr;
}

/// Those that it names, or else those that its pointer is known to lead to.
SmallVector<const FunctionDecl*, 2> functions_called(const Stmt& statement, const ASTContext& ast) {
  SmallVector<const FunctionDecl*, 2> functions = callees_of(statement);
  const auto* call = dyn_cast<CallExpr>(&statement);
  if (functions.empty() && call && !call->isInstantiationDependent())
    for (const ValueDecl* target : targets_of(*call->getCallee(), ast).value_or(call_targets()))
      if (const auto* function = dyn_cast<FunctionDecl>(target)) functions.push_back(function);
  return functions;
}

} // namespace

void local_pointer_finder::add_function(const FunctionDecl& function) {
  walk(function.getBody(), [&](const Stmt& statement, statement_path) {
    if (const auto* lambda = dyn_cast<LambdaExpr>(&statement)) add_function(*lambda->getCallOperator());
    if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
      for (const Decl* declaration : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declaration); variable && variable->hasInit())
          add_value(*variable, *variable->getInit());
    if (!isa<CallExpr, CXXConstructExpr>(statement) || isa<CUDAKernelCallExpr>(statement)) return;
    for (const FunctionDecl* callee : functions_called(statement, function.getASTContext()))
      if (const FunctionDecl* definition = callee->getDefinition())
        for (const auto& [parameter, argument] : llvm::zip(definition->parameters(), arguments_for(statement, *callee)))
          add_value(*parameter, *argument);
  });
}

void local_pointer_finder::add_value(const VarDecl& pointer, const Expr& value) {
  const VarDecl* source = pointer.getType()->isObjectPointerType() ? source_of(value) : nullptr;
  if (!source || !source->hasLocalStorage() || source->getType()->isReferenceType()) return;
  if (!source->getType()->isPointerType() || local_.contains(source))
    mark_local(pointer);
  else
    copies_[source].push_back(&pointer);
}

void local_pointer_finder::mark_local(const VarDecl& pointer) {
  if (!local_.insert(&pointer).second) return;
  for (const VarDecl* copy : copies_.lookup(&pointer)) mark_local(*copy);
}

bool local_pointer_finder::is_often_local(const Expr& pointer) const { return local_.contains(source_of(pointer)); }

} // namespace culprit::tool
