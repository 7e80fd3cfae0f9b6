#include "tool/scan/syntax.h"

#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// What runs as part of `statement`, and is not among its children: the calls of `get` for a structured binding, and the
/// initializer of the elements that a braced list leaves out.
SmallVector<const Expr*, 2> unwritten_parts(const Stmt& statement) {
  if (const auto* list = dyn_cast<InitListExpr>(&statement)) return {list->getArrayFiller()};
  if (const auto* list = dyn_cast<CXXParenListInitExpr>(&statement)) return {list->getArrayFiller()};
  SmallVector<const Expr*, 2> calls;
  if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
    for (const Decl* declaration : declarations->decls())
      if (const auto* decomposition = dyn_cast<DecompositionDecl>(declaration))
        for (const BindingDecl* binding : decomposition->flat_bindings())
          if (const VarDecl* holder = binding->getHoldingVar()) calls.push_back(holder->getInit());
  return calls;
}

void walk_from(const Stmt* statement, SmallVectorImpl<const Stmt*>& path,
               llvm::function_ref<void(const Stmt&, statement_path)> visit) {
  if (!statement || isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(statement)) return;
  visit(*statement, path);
  path.push_back(statement);
  if (const auto* lambda = dyn_cast<LambdaExpr>(statement)) {
    for (const Expr* capture : lambda->capture_inits()) walk_from(capture, path, visit);
  } else if (const auto* argument = dyn_cast<CXXDefaultArgExpr>(statement)) {
    walk_from(argument->getExpr(), path, visit);
  } else if (const auto* initializer = dyn_cast<CXXDefaultInitExpr>(statement)) {
    walk_from(initializer->getExpr(), path, visit);
  } else if (const auto* block = dyn_cast<BlockExpr>(statement)) {
    walk_from(block->getBody(), path, visit);
  } else if (const auto* shortened = dyn_cast<BinaryConditionalOperator>(statement)) {
    walk_from(shortened->getCommon(), path, visit);
    walk_from(shortened->getFalseExpr(), path, visit);
  } else {
    for (const Stmt* child : statement->children()) walk_from(child, path, visit);
  }
  for (const Expr* unwritten : unwritten_parts(*statement)) walk_from(unwritten, path, visit);
  path.pop_back();
}

template <class Attribute> bool is_marked(const FunctionDecl& function) {
  return llvm::any_of(function.specific_attrs<Attribute>(), [](const Attribute* mark) { return !mark->isImplicit(); });
}

const FunctionDecl* function_around(const FunctionDecl& lambda) {
  return dyn_cast_or_null<FunctionDecl>(lambda.getParent()->getParent());
}

bool is_lambda(const FunctionDecl& function) {
  const auto* method = dyn_cast<CXXMethodDecl>(&function);
  return method && method->getParent()->isLambda();
}

} // namespace

void walk(const Stmt* root, llvm::function_ref<void(const Stmt&, statement_path)> visit) {
  SmallVector<const Stmt*, 32> path;
  walk_from(root, path, visit);
}

bool any_in(const Stmt* root, llvm::function_ref<bool(const Stmt&)> test) {
  bool found = false;
  walk(root, [&](const Stmt& statement, statement_path) { found = found || test(statement); });
  return found;
}

bool is_whole_statement(const Stmt& part, statement_path path) {
  if (path.empty()) return false;
  const Stmt* parent = path.back();
  if (isa<ExprWithCleanups>(parent)) return is_whole_statement(*parent, path.drop_back());
  if (const auto* branch = dyn_cast<IfStmt>(parent)) return branch->getThen() == &part || branch->getElse() == &part;
  if (const auto* loop = dyn_cast<ForStmt>(parent)) return loop->getBody() == &part;
  if (const auto* loop = dyn_cast<WhileStmt>(parent)) return loop->getBody() == &part;
  if (const auto* loop = dyn_cast<DoStmt>(parent)) return loop->getBody() == &part;
  if (const auto* loop = dyn_cast<CXXForRangeStmt>(parent)) return loop->getBody() == &part;
  if (const auto* label = dyn_cast<SwitchCase>(parent)) return label->getSubStmt() == &part;
  return isa<CompoundStmt, LabelStmt, AttributedStmt>(parent);
}

bool is_run_once(const Stmt& statement, const ASTContext& ast) {
  const auto* loop = dyn_cast<DoStmt>(&statement);
  bool repeats = true;
  return loop && !loop->getCond()->isValueDependent() && loop->getCond()->EvaluateAsBooleanCondition(repeats, ast) &&
         !repeats;
}

bool is_in_loop(statement_path path, const ASTContext& ast) {
  return llvm::any_of(path, [&](const Stmt* outer) {
    return isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(outer) && !is_run_once(*outer, ast);
  });
}

/// Whether `statement` is `variable = variable + n` or `variable = variable - n`.
static bool adds_to(const Stmt& statement, const ValueDecl& variable) {
  const auto is_it = [&](const Expr* operand) {
    const auto* named = dyn_cast<DeclRefExpr>(operand->IgnoreParenImpCasts());
    return named && named->getDecl() == &variable;
  };
  const auto* assignment = dyn_cast<BinaryOperator>(&statement);
  if (!assignment || assignment->getOpcode() != BO_Assign || !is_it(assignment->getLHS())) return false;
  const auto* sum = dyn_cast<BinaryOperator>(assignment->getRHS()->IgnoreParenImpCasts());
  return sum && sum->isAdditiveOp() && is_it(sum->getLHS());
}

bool is_open_loop(const Stmt& statement, const ASTContext& ast) {
  if (const auto* loop = dyn_cast<ForStmt>(&statement)) {
    // `for (int i = 0; clock64() < end; ++i)` counts, but not towards its end.
    const auto is_stepped = [&](const Stmt& part) {
      const auto* tested = dyn_cast<DeclRefExpr>(&part);
      return tested && any_in(loop->getInc(), [&](const Stmt& step) {
               const auto* call = dyn_cast<CXXOperatorCallExpr>(&step);
               const Expr* target = call ? call->getArg(0) : stepped_operand(step);
               return root_variable(target) == tested->getDecl() || adds_to(step, *tested->getDecl());
             });
    };
    return !any_in(loop->getCond(), is_stepped);
  }
  return isa<WhileStmt, DoStmt>(statement) && !is_run_once(statement, ast);
}

bool can_be_bypassed(const Stmt& part, statement_path path, const ASTContext& ast) {
  if (path.empty()) return false;
  const Stmt& parent = *path.back();
  // A template's instantiations are asked too.
  const auto varies = [&](const Expr* test) { return test && (test->isValueDependent() || !test->isEvaluatable(ast)); };
  if (const auto* branch = dyn_cast<IfStmt>(&parent))
    return branch->getThen() == &part && !branch->getElse() && !branch->isConstexpr() && varies(branch->getCond());
  if (const auto* choice = dyn_cast<ConditionalOperator>(&parent)) {
    const Expr* other = choice->getTrueExpr() == &part ? choice->getFalseExpr() : choice->getTrueExpr();
    return varies(choice->getCond()) && !isa<CXXThrowExpr, CallExpr>(other->IgnoreParenCasts());
  }
  return isa<CompoundStmt, ParenExpr, ExprWithCleanups, CastExpr>(parent) &&
         can_be_bypassed(parent, path.drop_back(), ast);
}

SmallVector<const Stmt*> code_of(const FunctionDecl& function) {
  SmallVector<const Stmt*> code;
  const FunctionDecl* definition = nullptr;
  const Stmt* body = function.getBody(definition);
  if (const auto* constructor = dyn_cast_or_null<CXXConstructorDecl>(definition))
    for (const CXXCtorInitializer* initializer : constructor->inits()) code.push_back(initializer->getInit());
  if (body) code.push_back(body);
  return code;
}

const CXXDestructorDecl* destructor_of(QualType type) {
  const CXXRecordDecl* record = type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return record && record->hasDefinition() && !record->hasTrivialDestructor() ? record->getDestructor() : nullptr;
}

SmallVector<const FunctionDecl*, 2> callees_of(const Stmt& statement) {
  SmallVector<const FunctionDecl*, 2> callees;
  const auto add = [&](const FunctionDecl* callee) {
    if (callee) callees.push_back(callee);
  };
  if (const auto* call = dyn_cast<CallExpr>(&statement)) {
    add(call->getDirectCallee());
  } else if (const auto* construction = dyn_cast<CXXConstructExpr>(&statement)) {
    add(construction->getConstructor());
    add(destructor_of(construction->getType()));
  } else if (const auto* inherited = dyn_cast<CXXInheritedCtorInitExpr>(&statement)) {
    add(inherited->getConstructor());
  } else if (const auto* temporary = dyn_cast<CXXBindTemporaryExpr>(&statement)) {
    add(temporary->getTemporary()->getDestructor());
  } else if (const auto* allocation = dyn_cast<CXXNewExpr>(&statement)) {
    add(allocation->getOperatorNew());
  } else if (const auto* deletion = dyn_cast<CXXDeleteExpr>(&statement)) {
    add(deletion->getOperatorDelete());
    if (!deletion->isTypeDependent()) add(destructor_of(deletion->getDestroyedType()));
  } else if (const auto* declarations = dyn_cast<DeclStmt>(&statement)) {
    for (const Decl* declaration : declarations->decls())
      if (const auto* variable = dyn_cast<VarDecl>(declaration)) add(destructor_of(variable->getType()));
  } else if (const auto* broken = dyn_cast<RecoveryExpr>(&statement); broken && !broken->subExpressions().empty()) {
    const Expr* callee = broken->subExpressions().front();
    if (const auto* candidates = dyn_cast<OverloadExpr>(callee))
      for (const NamedDecl* candidate : candidates->decls()) add(candidate->getAsFunction());
    else
      add(dyn_cast_or_null<FunctionDecl>(callee->getReferencedDeclOfCallee()));
  }
  return callees;
}

ArrayRef<const Expr*> arguments_of(const Stmt& statement) {
  if (const auto* call = dyn_cast<CallExpr>(&statement)) return {call->getArgs(), call->getNumArgs()};
  if (const auto* made = dyn_cast<CXXConstructExpr>(&statement)) return {made->getArgs(), made->getNumArgs()};
  return {};
}

ArrayRef<const Expr*> arguments_for(const Stmt& statement, const FunctionDecl& callee) {
  const bool has_object = isa<CXXOperatorCallExpr>(statement) && isa<CXXMethodDecl>(callee) &&
                          !callee.hasCXXExplicitFunctionObjectParameter();
  return arguments_of(statement).drop_front(has_object);
}

StringRef name_of(const NamedDecl* declaration) {
  return declaration && declaration->getIdentifier() ? declaration->getName() : StringRef();
}

bool is_callee(const DeclRefExpr& named, statement_path path) {
  const auto outer = llvm::find_if_not(llvm::reverse(path), llvm::IsaPred<ParenExpr, ImplicitCastExpr>);
  const auto* call = outer == path.rend() ? nullptr : dyn_cast<CallExpr>(*outer);
  return call && call->getCallee()->IgnoreParenImpCasts() == &named;
}

callee_name global_callee(const CallExpr& call) {
  const auto is_global = [](const Decl* declaration) {
    return declaration->getAsFunction() && declaration->getDeclContext()->getRedeclContext()->isTranslationUnit();
  };
  const Expr* callee = call.getCallee()->IgnoreParenImpCasts();
  if (const auto* named = dyn_cast<DeclRefExpr>(callee); named && is_global(named->getDecl()))
    return {name_of(named->getDecl()), named->getLocation()};
  const auto* unresolved = dyn_cast<UnresolvedLookupExpr>(callee);
  if (unresolved && unresolved->getName().isIdentifier() && llvm::all_of(unresolved->decls(), is_global))
    return {unresolved->getName().getAsIdentifierInfo()->getName(), unresolved->getNameLoc()};
  return {};
}

std::string display_name(const FunctionDecl* function) {
  if (!function) return "";
  if (is_lambda(*function)) {
    const FunctionDecl* outer = function_around(*function);
    return outer ? "lambda in " + display_name(outer) : "lambda";
  }
  std::string name = isa<CXXConstructorDecl, CXXDestructorDecl>(function)
                         ? StringRef(function->getNameAsString()).split('<').first.str()
                         : function->getNameAsString();
  for (const DeclContext* scope = function->getDeclContext(); scope; scope = scope->getParent()) {
    const StringRef outer = name_of(dyn_cast<NamedDecl>(scope));
    if (!outer.empty() && !scope->isInlineNamespace()) name.insert(0, outer.str() + "::");
  }
  return name;
}

execution_sides sides_of(const FunctionDecl* function) {
  if (!function) return {};
  if (function->getLangOpts().OpenCL || function->hasAttr<CUDAGlobalAttr>()) return {false, true, false};
  const FunctionDecl* latest = function->getMostRecentDecl();
  if (is_marked<CUDADeviceAttr>(*latest)) return {is_marked<CUDAHostAttr>(*latest), true, false};
  if (is_lambda(*function) && !is_marked<CUDAHostAttr>(*latest)) {
    execution_sides sides = sides_of(function_around(*function));
    sides.perhaps_device = !sides.device;
    return sides;
  }
  return {true, false, function->isConstexpr() || function->isDefaulted() || function->isImplicit()};
}

const Expr* stepped_operand(const Stmt& statement) {
  if (const auto* unary = dyn_cast<UnaryOperator>(&statement); unary && unary->isIncrementDecrementOp())
    return unary->getSubExpr();
  const auto* compound = dyn_cast<CompoundAssignOperator>(&statement);
  return compound ? compound->getLHS() : nullptr;
}

const Expr* changed_operand(const Stmt& statement) {
  const auto* assignment = dyn_cast<BinaryOperator>(&statement);
  return assignment && assignment->isAssignmentOp() ? assignment->getLHS() : stepped_operand(statement);
}

bool escapes(const Stmt* use, statement_path path) {
  for (; !path.empty(); use = path.back(), path = path.drop_back()) {
    const Stmt* parent = path.back();
    const auto* conversion = dyn_cast<CastExpr>(parent);
    const auto* binary = dyn_cast<BinaryOperator>(parent);
    const bool is_field = isa<MemberExpr>(parent) && isa<FieldDecl>(cast<MemberExpr>(parent)->getMemberDecl());
    if (conversion) return conversion->isGLValue() && !conversion->getType().isConstQualified();
    if (binary && binary->isCommaOp() && binary->getLHS() == use) return false;
    // Only an assignment to the variable by its name is followed.
    if (binary && binary->getOpcode() == BO_Assign && !isa<DeclRefExpr>(cast<Expr>(use)->IgnoreParens())) return true;
    if (binary || stepped_operand(*parent) || is_field || isa<ParenExpr, ConditionalOperator, FullExpr>(parent)) {
      if (!cast<Expr>(parent)->isGLValue()) return false;
      continue;
    }
    return isa<Expr, DeclStmt, ReturnStmt, AsmStmt>(parent);
  }
  // It is a member's initializer.
  return true;
}

const VarDecl* root_variable(const Expr* expression) {
  while (expression) {
    expression = expression->IgnoreParenCasts();
    if (const auto* named = dyn_cast<DeclRefExpr>(expression)) return dyn_cast<VarDecl>(named->getDecl());
    if (const auto* member = dyn_cast<MemberExpr>(expression))
      expression = member->getBase();
    else if (const auto* element = dyn_cast<ArraySubscriptExpr>(expression))
      expression = element->getBase();
    else if (const auto* unary = dyn_cast<UnaryOperator>(expression))
      expression = unary->getSubExpr();
    else if (const auto* sum = dyn_cast<BinaryOperator>(expression); sum && sum->isAdditiveOp())
      expression = sum->getRHS()->getType()->isPointerType() ? sum->getRHS() : sum->getLHS();
    else
      return nullptr;
  }
  return nullptr;
}

bool is_named(const Expr& object) {
  const auto* member = dyn_cast<MemberExpr>(object.IgnoreParenImpCasts());
  if (!member) return isa<DeclRefExpr>(object.IgnoreParenImpCasts());
  return member->isArrow() ? isa<CXXThisExpr>(member->getBase()->IgnoreParenImpCasts()) : is_named(*member->getBase());
}

const StringLiteral* as_string_literal(const Expr* expression) {
  const auto* literal = dyn_cast<StringLiteral>(expression->IgnoreParenCasts());
  return literal && literal->getCharByteWidth() == 1 ? literal : nullptr;
}

std::string assembly_text(const Stmt& statement) {
  const auto* assembly = dyn_cast<GCCAsmStmt>(&statement);
  return assembly && isa<StringLiteral>(assembly->getAsmStringExpr()) ? assembly->getAsmString() : "";
}

} // namespace culprit::tool
