#include "tool/scan/call_graph.h"

#include "tool/scan/call_targets.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/StmtCXX.h"

namespace culprit::tool {

using namespace clang;

namespace {

bool is_virtual_call(const Stmt& statement, const FunctionDecl& callee) {
  const auto* method = dyn_cast<CXXMethodDecl>(&callee);
  if (!method || !method->isVirtual() || !isa<CallExpr, CXXDeleteExpr>(statement)) return false;
  const auto* call = dyn_cast<CXXMemberCallExpr>(&statement);
  const auto* member = call ? dyn_cast<MemberExpr>(call->getCallee()->IgnoreParens()) : nullptr;
  return !member || (!member->hasQualifier() && !method->getDevirtualizedMethod(member->getBase(), false));
}

/// Whether a lambda that becomes a pointer at `at` is a template's way to hide the type of a callable, as pybind11 has for
/// each function that it binds. Those all have one type, so one call that is guessed wrongly would reach every one of them.
/// One that returns nothing may hide a deleter, and is not counted.
bool is_trampoline(const FunctionDecl& lambda, const visit& at) {
  return at.function && at.function->isTemplateInstantiation() && !lambda.getReturnType()->isVoidType();
}

/// The function that `pointer` plainly points to, as `f`, `&f` and a lambda do. Otherwise null.
const FunctionDecl* pointed_function(const Expr& pointer) {
  const Expr* value = pointer.IgnoreParenCasts();
  if (const auto* unary = dyn_cast<UnaryOperator>(value)) return pointed_function(*unary->getSubExpr());
  if (const auto* call = dyn_cast<CXXMemberCallExpr>(value)) return converted_lambda(call->getDirectCallee());
  const auto* named = dyn_cast<DeclRefExpr>(value);
  return named ? dyn_cast<FunctionDecl>(named->getDecl()) : nullptr;
}

/// Whether `record` has a call operator, as std::function and function_ref do.
bool is_callable(const CXXRecordDecl* record) {
  return record && record->hasDefinition() &&
         !record->lookup(record->getASTContext().DeclarationNames.getCXXOperatorName(OO_Call)).empty();
}

bool is_defined_elsewhere(const FunctionDecl& function) {
  // Clang gives std::move and std::forward no body, since it has them built in. Some C functions are built in too.
  const bool is_compilers = function.getBuiltinID() && (!function.isExternC() || name_of(&function).starts_with("__"));
  return !function.hasBody() && !function.isDefaulted() && !is_compilers;
}

bool has_own_text(const visit& at) {
  if (at.function && (at.function->isImplicit() || at.function->isDefaulted())) return false;
  const Stmt* inner = &at.statement;
  for (const Stmt* outer : llvm::reverse(at.path)) {
    const auto* loop = dyn_cast<CXXForRangeStmt>(outer);
    if (isa<CXXDefaultArgExpr, CXXDefaultInitExpr>(outer)) return false;
    if (isa<DeclStmt>(outer) && !llvm::is_contained(outer->children(), inner)) return false;
    if (loop && inner != loop->getBody() && inner != loop->getRangeStmt()) return false;
    inner = outer;
  }
  return true;
}

} // namespace

int call_graph::new_node() {
  functions_.emplace_back();
  return static_cast<int>(functions_.size() - 1);
}

int call_graph::node_of(const FunctionDecl& function) {
  const auto [entry, is_new] = nodes_.try_emplace(function.getCanonicalDecl(), 0);
  if (!is_new) return entry->second;
  entry->second = new_node();
  unscanned.push_back(function.getDefinition() ? function.getDefinition() : &function);
  return entry->second;
}

void call_graph::add_call(int caller, const FunctionDecl& callee) {
  const int node = node_of(callee);
  functions_[caller].callees.push_back(node);
}

void call_graph::note_device_call(const visit& at, int callee) {
  if (at.may_run_on_device) device_calls.push_back({at.node, callee, &at.statement, at.function, has_own_text(at)});
}

void call_graph::link_method(const CXXMethodDecl& method, int node) {
  if (method.isVirtual()) functions_[node].called_indirectly = true;
  for (const CXXMethodDecl* overridden : method.overridden_methods()) {
    const int base = node_of(*overridden);
    functions_[base].host_callees.push_back(node);
  }
  if (!isa<CXXDestructorDecl>(method) || method.isDependentContext()) return;
  const auto destroy = [&](QualType type) {
    const CXXRecordDecl* part = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (part && part->hasDefinition() && part->getDestructor()) add_call(node, *part->getDestructor());
  };
  for (const FieldDecl* field : method.getParent()->fields()) destroy(field->getType());
  for (const CXXBaseSpecifier& base : method.getParent()->bases()) destroy(base.getType());
}

void call_graph::link(const visit& at) {
  const Stmt& statement = at.statement;
  if (const auto* launch = dyn_cast<CUDAKernelCallExpr>(&statement)) {
    if (!at.sides.device) return;
    functions_[at.node].launches_children = true;
    if (const FunctionDecl* child = launch->getDirectCallee()) child_kernels.insert(child->getCanonicalDecl());
    return;
  }
  const auto callees = callees_of(statement);
  for (const FunctionDecl* callee : callees) {
    add_call(at.node, *callee);
    note_device_call(at, functions_[at.node].callees.back());
    if (function_fact& caller = functions_[at.node]; caller.on_device && is_in_loop(at.path, context_.ast))
      caller.looped_callees.push_back(caller.callees.back());
    if (const FunctionDecl* body = converted_lambda(callee)) link_address(at, *body, !is_trampoline(*body, at));
    if (!is_virtual_call(statement, *callee)) continue;
    functions_[at.node].calls_indirectly = true;
    note_device_call(at, device_call::virtual_callee);
  }
  if (!callees.empty() && at.may_run_on_device) link_passed_functions(at, *callees.front());
  if (!callees.empty() && is_defined_elsewhere(*callees.front()))
    link_unseen_call(at, *callees.front(), arguments_of(statement));
  if (const auto* call = dyn_cast<CallExpr>(&statement); call && callees.empty() && !call->isInstantiationDependent())
    link_indirect_call(at, *call);
  if (const auto* lambda = dyn_cast<LambdaExpr>(&statement)) {
    const int body = node_of(*lambda->getCallOperator());
    functions_[body].called_indirectly |= lambda->capture_size() == 0;
    link_if_unparsed(at, body);
    // libstdc++ runs this lambda through pthread_once and a thread-local pointer, out of sight.
    if (name_of(at.function) == "call_once") functions_[at.node].host_callees.push_back(body);
  } else if (const auto* named = dyn_cast<DeclRefExpr>(&statement)) {
    link_reference(at, *named);
  }
}

/// The node that stands for the calls through one type: a function type, or a class such as std::function.
int call_graph::node_of_type(QualType type) {
  if (const auto* prototype = type->getAs<FunctionProtoType>())
    type = context_.ast.getFunctionType(prototype->getReturnType(), prototype->getParamTypes(), {});
  const auto [entry, is_new] = type_nodes_.try_emplace(type.getCanonicalType().getTypePtr(), 0);
  if (is_new) entry->second = new_node();
  return entry->second;
}

int call_graph::new_device_node(bool calls_indirectly) {
  const int node = new_node();
  functions_[node].on_device = true;
  functions_[node].calls_indirectly = calls_indirectly;
  return node;
}

int call_graph::node_of_parameter(const FunctionDecl& function, unsigned index) {
  const auto [entry, is_new] = parameter_nodes_.try_emplace({function.getCanonicalDecl(), index}, 0);
  if (is_new) entry->second = new_device_node(/*calls_indirectly=*/false);
  return entry->second;
}

std::vector<int> call_graph::nodes_of_targets(const Expr& pointer) {
  const std::optional<call_targets> targets = targets_of(pointer, context_.ast);
  if (!targets) return {new_device_node(/*calls_indirectly=*/true)};
  std::vector<int> nodes;
  for (const ValueDecl* target : *targets) {
    const auto* parameter = dyn_cast<ParmVarDecl>(target);
    if (!parameter && must_be_called_by_name(context_, *cast<FunctionDecl>(target)))
      nodes.push_back(new_device_node(/*calls_indirectly=*/true));
    nodes.push_back(parameter ? node_of_parameter(*cast<FunctionDecl>(parameter->getDeclContext()),
                                                  parameter->getFunctionScopeIndex())
                              : node_of(*cast<FunctionDecl>(target)));
  }
  return nodes;
}

void call_graph::link_passed_functions(const visit& at, const FunctionDecl& callee) {
  if (!isa<CallExpr, CXXConstructExpr, CXXInheritedCtorInitExpr>(at.statement)) return;
  const ArrayRef<const Expr*> arguments = arguments_for(at.statement, callee);
  for (unsigned i = 0; i < callee.getNumParams(); ++i) {
    if (!can_hold_function(callee.getParamDecl(i)->getType())) continue;
    const int parameter = node_of_parameter(callee, i);
    const std::vector<int> targets = i < arguments.size() ? nodes_of_targets(*arguments[i])
                                                          : std::vector{new_device_node(/*calls_indirectly=*/true)};
    for (const int target : targets) functions_[at.node].functions_passed.push_back({parameter, target});
  }
}

void call_graph::finish() {
  for (const auto& [parameter, node] : parameter_nodes_) {
    const auto& [function, index] = parameter;
    const auto owner = nodes_.find(function);
    functions_[node].calls_indirectly = function->hasAttr<CUDAGlobalAttr>() || owner == nodes_.end() ||
                                        functions_[owner->second].called_indirectly ||
                                        !can_hold_function(function->getParamDecl(index)->getType());
  }
}

void call_graph::link_indirect_call(const visit& at, const CallExpr& call) {
  const Expr* callee = call.getCallee();
  if (isa<CXXPseudoDestructorExpr>(callee->IgnoreParens())) return;
  const std::vector<int> targets = at.may_run_on_device ? nodes_of_targets(*callee) : std::vector<int>();
  llvm::append_range(functions_[at.node].callees, targets);
  for (const int target : targets) note_device_call(at, target);
  const bool is_member = callee->hasPlaceholderType(BuiltinType::BoundMember);
  const QualType type = is_member ? Expr::findBoundMemberType(callee) : callee->getType()->getPointeeType();
  const auto* prototype = type.isNull() ? nullptr : type->getAs<FunctionProtoType>();
  // Whatever a noexcept pointer points to is noexcept itself, and so is known not to throw.
  if (!prototype || prototype->getExceptionSpecType() == EST_BasicNoexcept) return;
  const int through = node_of_type(type);
  functions_[at.node].types_called.push_back(through);
  // A deleter is stored by one function and called by a destructor, so this call may run any function of its type whose
  // address is taken anywhere. `void()` is too common a type for that guess.
  if (!is_member && prototype->getNumParams() > 0) functions_[at.node].host_callees.push_back(through);
}

/// Code that this unit does not show may call whatever it is handed.
void call_graph::link_unseen_call(const visit& at, const FunctionDecl& callee, ArrayRef<const Expr*> arguments) {
  // The C++ library hands the system its own functions, of type `void()`, which would be taken for any of the user's.
  if (arguments.empty() || (at.function && context_.log.is_standard(at.function->getLocation()))) return;
  for (const Expr* argument : arguments) {
    const QualType type = argument->getType();
    if (type.isNull()) continue;
    const QualType handed = type->isPointerType() ? type->getPointeeType() : type;
    if (!handed->isFunctionType() && !is_callable(handed->getAsCXXRecordDecl())) continue;
    const int through = node_of_type(handed);
    functions_[at.node].types_called.push_back(through);
    // The frames of qsort or pthread_create must not be unwound, whoever calls them.
    const FunctionDecl* callback = callee.isExternC() && at.sides.host ? pointed_function(*argument) : nullptr;
    if (!callback || callback->hasAttr<CUDAGlobalAttr>()) continue;
    const int c_code = new_node();
    functions_[c_code].forbids_throw = "the C function " + display_name(&callee);
    add_call(c_code, *callback);
  }
}

/// A function that is named but not called has its address taken.
void call_graph::link_reference(const visit& at, const DeclRefExpr& named) {
  const auto* function = dyn_cast<FunctionDecl>(named.getDecl());
  if (!function || function->hasAttr<CUDAGlobalAttr>() || is_callee(named, at.path)) return;
  context_.accounted.insert(named.getLocation());
  const int node = node_of(*function);
  functions_[node].called_indirectly = true;
  const bool may_be_deleter = context_.log.file_of(function->getLocation()) >= 0 && !function->isCXXInstanceMember();
  link_address(at, *function, may_be_deleter);
  link_if_unparsed(at, node);
}

void call_graph::link_address(const visit& at, const FunctionDecl& function, bool may_be_deleter) {
  const int node = node_of(function), through = node_of_type(function.getType());
  functions_[at.node].addresses_taken.push_back({through, node});
  if (may_be_deleter) functions_[through].host_callees.push_back(node);
  // The constructor of a class such as std::function takes the address of the function that its call operator will run.
  const auto* constructor = dyn_cast_or_null<CXXConstructorDecl>(at.function);
  if (!constructor || !is_callable(constructor->getParent())) return;
  const int wrapper = node_of_type(context_.ast.getCanonicalTagType(constructor->getParent()));
  functions_[at.node].addresses_taken.push_back({wrapper, node});
}

/// Nothing shows what becomes of a lambda or an address in the user's code that Clang rejected, so it counts as called.
void call_graph::link_if_unparsed(const visit& at, int callee) {
  if (context_.log.file_of(at.statement.getBeginLoc()) >= 0 && llvm::any_of(at.path, llvm::IsaPred<RecoveryExpr>))
    functions_[at.node].host_callees.push_back(callee);
}

} // namespace culprit::tool
