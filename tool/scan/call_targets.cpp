#include "tool/scan/call_targets.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/Builtins.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// The call operator of a lambda, for the specialization that `member`, another of its functions, goes with.
const FunctionDecl* lambda_body_for(const CXXMethodDecl& member) {
  const FunctionDecl* body = member.getParent()->getLambdaCallOperator();
  const TemplateArgumentList* arguments = member.getTemplateSpecializationArgs();
  FunctionTemplateDecl* generic = body->getDescribedFunctionTemplate();
  void* unused = nullptr;
  const FunctionDecl* instance =
      generic && arguments ? generic->findSpecialization(arguments->asArray(), unused) : nullptr;
  return instance ? instance : body;
}

bool names(const Expr* expression, const VarDecl& variable) {
  const auto* element = dyn_cast<ArraySubscriptExpr>(expression->IgnoreParens());
  if (element && variable.getType()->isArrayType()) return names(element->getBase()->IgnoreImpCasts(), variable);
  const auto* named = dyn_cast<DeclRefExpr>(expression->IgnoreParens());
  return named && named->getDecl() == &variable;
}

/// Collects the values that `code` assigns to `variable`. False if it uses the variable in a way that might change it unseen.
bool find_assigned(const Stmt* code, const VarDecl& variable, SmallVectorImpl<const Expr*>& values) {
  if (!code) return true;
  const auto* read = dyn_cast<ImplicitCastExpr>(code);
  if (read && read->getCastKind() == CK_LValueToRValue && names(read->getSubExpr(), variable)) return true;
  const auto* store = dyn_cast<BinaryOperator>(code);
  if (store && store->getOpcode() == BO_Assign && names(store->getLHS(), variable)) {
    values.push_back(store->getRHS());
    return find_assigned(store->getRHS(), variable, values);
  }
  // A lambda's body names the variable itself.
  if (const auto* lambda = dyn_cast<LambdaExpr>(code); lambda && !lambda->isGenericLambda()) {
    const bool has_own_variables =
        llvm::any_of(lambda->captures(), [&](const LambdaCapture& capture) { return lambda->isInitCapture(&capture); });
    if (!has_own_variables) return find_assigned(lambda->getBody(), variable, values);
  }
  if (const auto* named = dyn_cast<DeclRefExpr>(code)) return named->getDecl() != &variable;
  return llvm::all_of(code->children(), [&](const Stmt* child) { return find_assigned(child, variable, values); });
}

class target_search {
public:
  explicit target_search(const ASTContext& ast) : ast_(ast) {}

  bool add(const Expr* pointer) {
    if (const auto* substituted = dyn_cast<SubstNonTypeTemplateParmExpr>(pointer))
      return add(substituted->getReplacement());
    pointer = pointer->IgnoreParenCasts();
    if (pointer->isValueDependent() || !seen_.insert(pointer).second) return !pointer->isValueDependent();
    if (isa<CXXNullPtrLiteralExpr, GNUNullExpr, ImplicitValueInitExpr>(pointer)) return true;
    if (const auto* zero = dyn_cast<IntegerLiteral>(pointer)) return zero->getValue().isZero();
    if (const auto* named = dyn_cast<DeclRefExpr>(pointer); named && isa<FunctionDecl>(named->getDecl()))
      return add_function(*cast<FunctionDecl>(named->getDecl()));
    if (Expr::EvalResult constant; pointer->EvaluateAsRValue(constant, ast_)) {
      const APValue& value = constant.Val;
      const ValueDecl* target = value.isLValue()          ? value.getLValueBase().dyn_cast<const ValueDecl*>()
                                : value.isMemberPointer() ? value.getMemberPointerDecl()
                                                          : nullptr;
      if (const auto* function = dyn_cast_or_null<FunctionDecl>(target)) return add_function(*function);
    }
    return add_parts(*pointer);
  }

  call_targets found;

private:
  bool add_parts(const Expr& pointer) {
    if (const auto* named = dyn_cast<DeclRefExpr>(&pointer))
      return isa<VarDecl>(named->getDecl()) && add_variable(*cast<VarDecl>(named->getDecl()));
    if (const auto* unary = dyn_cast<UnaryOperator>(&pointer))
      return (unary->getType()->isFunctionType() || unary->getType()->isFunctionPointerType()) &&
             !unary->getSubExpr()->getType()->getPointeeOrArrayElementType()->isPointerType() &&
             add(unary->getSubExpr());
    if (const auto* choice = dyn_cast<ConditionalOperator>(&pointer))
      return add(choice->getTrueExpr()) && add(choice->getFalseExpr());
    if (const auto* member = dyn_cast<BinaryOperator>(&pointer); member && member->isPtrMemOp())
      return member->getRHS()->getType()->isMemberFunctionPointerType() && add(member->getRHS());
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(&pointer))
      return element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType() && add(element->getBase());
    if (const auto* list = dyn_cast<InitListExpr>(&pointer))
      return llvm::all_of(list->inits(), [&](const Expr* item) { return add(item); });
    if (const auto* argument = dyn_cast<CXXDefaultArgExpr>(&pointer)) return add(argument->getExpr());
    const auto* call = dyn_cast<CallExpr>(&pointer);
    return call && call->getDirectCallee() && add_results(*call, *call->getDirectCallee());
  }

  bool add_function(const FunctionDecl& function) {
    const auto* method = dyn_cast<CXXMethodDecl>(&function);
    found.push_back(method && method->isLambdaStaticInvoker() ? lambda_body_for(*method) : &function);
    return !method || !method->isVirtual();
  }

  bool add_variable(const VarDecl& variable) {
    const QualType type = variable.getType().getNonReferenceType();
    SmallVector<const Expr*> values;
    // Through a reference, only a function or a temporary is safe from changes made by other names.
    if (variable.getType()->isLValueReferenceType() && !type->isFunctionType() && !type.isConstQualified())
      return false;
    if (!type->isFunctionType() && !type.isConstant(ast_)) {
      const auto* owner = dyn_cast<FunctionDecl>(variable.getDeclContext());
      const auto is_plain = [&](const Stmt* code) { return find_assigned(code, variable, values); };
      if (!owner || !variable.hasLocalStorage() || !llvm::all_of(code_of(*owner), is_plain)) return false;
    }
    if (isa<ParmVarDecl>(variable))
      found.push_back(&variable);
    else if (const Expr* initial = variable.getAnyInitializer())
      values.push_back(initial);
    else if (!variable.hasLocalStorage())
      return false;
    return llvm::all_of(values, [&](const Expr* value) { return add(value); });
  }

  bool add_results(const CallExpr& call, const FunctionDecl& callee) {
    if (const FunctionDecl* body = converted_lambda(&callee)) return add_function(*body);
    if (callee.getBuiltinID() == Builtin::BIforward || callee.getBuiltinID() == Builtin::BImove)
      return add(call.getArg(0));
    const auto* method = dyn_cast<CXXMethodDecl>(&callee);
    if (!callee.getBody() || (method && method->isVirtual())) return false;
    return !any_in(callee.getBody(), [&](const Stmt& statement) {
      const auto* result = dyn_cast<ReturnStmt>(&statement);
      return result && !(result->getRetValue() && add(result->getRetValue()));
    });
  }

  const ASTContext& ast_;
  llvm::SmallPtrSet<const Expr*, 8> seen_;
};

} // namespace

std::optional<call_targets> targets_of(const Expr& pointer, const ASTContext& ast) {
  target_search search(ast);
  return search.add(&pointer) ? std::optional(search.found) : std::nullopt;
}

bool can_hold_function(QualType type) {
  type = type.getNonReferenceType();
  return type->isFunctionType() || type->isFunctionPointerType() || type->isMemberFunctionPointerType();
}

const FunctionDecl* converted_lambda(const FunctionDecl* function) {
  const auto* conversion = dyn_cast_or_null<CXXConversionDecl>(function);
  return conversion && conversion->getParent()->isLambda() ? lambda_body_for(*conversion) : nullptr;
}

} // namespace culprit::tool
