// The expressions and the memory of survivor_search.h.
#include "tool/scan/survivor_search.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/Attr.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Of members within members.
constexpr unsigned deepest_part = 4;

/// A wide integer may be a pointer that has been cast.
bool may_hold_address(QualType type, const ASTContext& ast) {
  return type.isNull() || !type->isArithmeticType() || (type->isIntegerType() && ast.getTypeSize(type) >= 64);
}

} // namespace

bool survivor_search::value::add(const value& other) {
  const auto before = std::tuple(suspect, as_limit, choice, targets.size());
  suspect |= other.suspect;
  as_limit |= other.as_limit;
  choice |= other.choice;
  for (object* target : other.targets)
    if (!llvm::is_contained(targets, target)) targets.push_back(target);
  return before != std::tuple(suspect, as_limit, choice, targets.size());
}

survivor_search::value survivor_search::object::all_contents() const {
  value all;
  for (const object* outer = whole; outer; outer = outer->whole) all.add(outer->contents);
  for (SmallVector<const object*> pending{this}; !pending.empty();) {
    const object* inner = pending.pop_back_val();
    all.add(inner->contents);
    llvm::append_range(pending, llvm::make_second_range(inner->parts));
  }
  return all;
}

survivor_search::value survivor_search::evaluate(const Expr* expression) {
  if (!expression || !steps_left_) return {};
  --steps_left_;
  value result = evaluate_parts(*expression);
  if (expression->isPRValue() && !may_hold_address(expression->getType(), context_.ast)) result.targets.clear();
  if (!isa<CallExpr>(expression)) note_if_site(*expression, 0);
  return result;
}

survivor_search::value survivor_search::evaluate_parts(const Expr& expression) {
  if (const auto* conversion = dyn_cast<CastExpr>(&expression)) return evaluate_cast(*conversion);
  if (const auto* named = dyn_cast<DeclRefExpr>(&expression)) return address_of(*named);
  if (const auto* binary = dyn_cast<BinaryOperator>(&expression)) return evaluate_binary(*binary);
  if (const auto* unary = dyn_cast<UnaryOperator>(&expression)) return evaluate_unary(*unary);
  if (const auto* call = dyn_cast<CallExpr>(&expression)) return evaluate_call(*call);
  if (const auto* choice = dyn_cast<AbstractConditionalOperator>(&expression)) return evaluate_choice(*choice);
  if (isa<CXXThisExpr>(expression)) return current_this();
  if (isa<ConstantExpr, UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, SubstNonTypeTemplateParmExpr>(expression)) return {};
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(&expression)) {
    value address = evaluate(element->getBase());
    address.suspect |= evaluate(element->getIdx()).suspect;
    return address;
  }
  if (const auto* member = dyn_cast<MemberExpr>(&expression)) {
    const value whole = evaluate(member->getBase());
    if (isa<VarDecl>(member->getMemberDecl())) return address_of(global(member->getMemberDecl()));
    const auto* field = dyn_cast<FieldDecl>(member->getMemberDecl());
    const value address = field ? address_of_member(whole, *field) : whole;
    return field && field->getType()->isReferenceType() ? load(address, {}, *member) : address;
  }
  if (const auto* argument = dyn_cast<CXXDefaultArgExpr>(&expression)) return evaluate(argument->getExpr());
  if (const auto* initializer = dyn_cast<CXXDefaultInitExpr>(&expression)) return evaluate(initializer->getExpr());
  if (const auto* opaque = dyn_cast<OpaqueValueExpr>(&expression)) return evaluate(opaque->getSourceExpr());
  if (const auto* made = dyn_cast<MaterializeTemporaryExpr>(&expression)) {
    const value address = address_of(local(*frame_, made));
    initialize(address, made->getSubExpr());
    return address;
  }
  if (isa<CXXConstructExpr, CXXBindTemporaryExpr, CompoundLiteralExpr>(expression)) {
    const value address = address_of(local(*frame_, &expression));
    initialize(address, isa<CXXConstructExpr>(expression) ? &expression : cast<Expr>(*expression.child_begin()));
    if (isa<CXXBindTemporaryExpr>(expression)) destroy(address, expression.getType(), expression);
    return expression.isGLValue() ? address : load(address, {}, expression);
  }
  if (const auto* allocation = dyn_cast<CXXNewExpr>(&expression)) {
    value address =
        allocation->getNumPlacementArgs() ? evaluate(allocation->getPlacementArg(0)) : address_of(global(allocation));
    address.suspect |= evaluate(allocation->getArraySize().value_or(nullptr)).suspect;
    initialize(address, allocation->getInitializer());
    return address;
  }
  if (const auto* deletion = dyn_cast<CXXDeleteExpr>(&expression)) {
    const value address = evaluate(deletion->getArgument());
    note_access(address, *deletion);
    destroy(address, deletion->getDestroyedType(), *deletion);
    return {};
  }
  if (const auto* inherited = dyn_cast<CXXInheritedCtorInitExpr>(&expression)) {
    SmallVector<value, 4> arguments;
    for (const ParmVarDecl* parameter : frame_->function->parameters())
      arguments.push_back(local(*frame_, parameter).contents);
    return call_function(*inherited->getConstructor(), *inherited, current_this(), arguments);
  }
  if (const auto* statements = dyn_cast<StmtExpr>(&expression); statements && !statements->getSubStmt()->body_empty()) {
    for (const Stmt* statement : llvm::drop_end(statements->getSubStmt()->body())) run(statement);
    const Stmt* last = statements->getSubStmt()->body_back();
    return isa<Expr>(last) ? evaluate(cast<Expr>(last)) : (run(last), value());
  }
  // Whatever else it is, its value is made of its parts'. A lambda's body is no expression, and runs only when it is called.
  value all;
  for (const Stmt* part : expression.children()) all.add(evaluate(dyn_cast_or_null<Expr>(part)));
  return all;
}

survivor_search::value survivor_search::evaluate_cast(const CastExpr& cast) {
  const Expr* operand = cast.getSubExpr();
  if (cast.getCastKind() == CK_LValueToRValue || cast.getCastKind() == CK_LValueToRValueBitCast) return read(operand);
  value result = evaluate(operand);
  // Through another type, a member's address may reach its neighbours.
  if (cast.getCastKind() == CK_BitCast || cast.getCastKind() == CK_LValueBitCast)
    for (object*& target : result.targets) target = target->whole ? target->whole : target;
  // Nothing shows where such an address came from.
  if (cast.getCastKind() == CK_IntegralToPointer && result.targets.empty())
    result.targets = {&shared_, &global(nullptr)};
  return result;
}

survivor_search::value survivor_search::evaluate_unary(const UnaryOperator& unary) {
  const value operand = evaluate(unary.getSubExpr());
  if (!unary.isIncrementDecrementOp()) return operand;
  const value old = load(operand, unary.getSubExpr()->getType(), unary);
  store(operand, old, unary);
  return unary.isGLValue() ? operand : old;
}

survivor_search::value survivor_search::evaluate_binary(const BinaryOperator& binary) {
  const Expr *left = binary.getLHS(), *right = binary.getRHS();
  if (binary.isLogicalOp()) {
    value result;
    const auto go_on = [&] { result = evaluate(right); };
    const auto stop = [] {};
    result.add(binary.getOpcode() == BO_LAnd ? run_branch(*left, go_on, stop) : run_branch(*left, stop, go_on));
    return result;
  }
  if (binary.isAssignmentOp()) {
    value stored = evaluate(right);
    const value address = evaluate(left);
    if (binary.isCompoundAssignmentOp() && left->getType()->isPointerType()) stored.targets.clear();
    if (binary.isCompoundAssignmentOp()) stored.add(load(address, left->getType(), binary));
    store(address, stored, binary);
    return address;
  }
  value first = evaluate(left), second = evaluate(right);
  if (binary.isCommaOp()) return second;
  if (binary.getType()->isPointerType()) (left->getType()->isPointerType() ? second : first).targets.clear();
  first.add(second);
  if (binary.isRelationalOp() && !left->getType()->isFloatingType()) first.as_limit |= first.suspect;
  return first;
}

survivor_search::value survivor_search::evaluate_choice(const AbstractConditionalOperator& choice) {
  value result;
  const value tested = run_branch(
      *choice.getCond(), [&] { result.add(evaluate(choice.getTrueExpr())); },
      [&] { result.add(evaluate(choice.getFalseExpr())); });
  (choice.isGLValue() ? result.choice : result.suspect) |= tested.suspect;
  return result;
}

survivor_search::value survivor_search::read(const Expr* expression) {
  const value found = evaluate(expression);
  return expression->isGLValue() ? load(found, expression->getType(), *expression) : found;
}

survivor_search::value survivor_search::address_of(const DeclRefExpr& named) {
  if (const auto* binding = dyn_cast<BindingDecl>(named.getDecl())) return evaluate(binding->getBinding());
  const auto* variable = dyn_cast<VarDecl>(named.getDecl());
  // Such as `threadIdx`.
  if (!variable || (variable->getType().isConstQualified() && variable->hasGlobalStorage() &&
                    context_.log.is_standard(variable->getLocation())))
    return {};
  if (variable->hasAttr<CUDASharedAttr>()) return address_of(shared_);
  if (!variable->hasLocalStorage()) return address_of(global(variable->getCanonicalDecl()));
  // In a lambda, a variable that is captured stands for the original, even if the lambda has a copy.
  for (frame* owner = frame_; owner && !variable->isInitCapture(); owner = owner->caller) {
    const auto found = owner->objects.find(variable);
    if (found == owner->objects.end()) continue;
    return variable->getType()->isReferenceType() ? found->second->contents : address_of(*found->second);
  }
  return captured_by_unseen_lambda();
}

/// The function that made the lambda has returned, or is the host's. What was captured is in the closure, or is pointed to
/// from there.
survivor_search::value survivor_search::captured_by_unseen_lambda() {
  value address;
  for (frame* owner = frame_; owner; owner = owner->caller) {
    if (!isLambdaCallOperator(owner->function)) continue;
    address.add(owner->self.contents);
    for (const object* closure : owner->self.contents.targets)
      address.add({.targets = closure->all_contents().targets});
  }
  return address;
}

survivor_search::value survivor_search::current_this() {
  const DeclContext* method = frame_->function;
  while (isLambdaCallOperator(method)) method = method->getParent()->getParent();
  for (frame* owner = frame_; owner; owner = owner->caller)
    if (owner->function == method) return owner->self.contents;
  return captured_by_unseen_lambda();
}

survivor_search::value survivor_search::address_of_member(value address, const FieldDecl& field) {
  const QualType type = field.getType().getCanonicalType().getUnqualifiedType();
  for (object*& target : address.targets) {
    if (target->kind != storage::local || target->depth == deepest_part || field.getParent()->isUnion()) continue;
    const auto known = llvm::find_if(target->parts, [&](const auto& part) { return part.first == type; });
    if (known != target->parts.end()) {
      target = known->second;
    } else {
      object& part = objects_.emplace_back(
          object{.guard_count = target->guard_count, .whole = target, .depth = target->depth + 1});
      target = target->parts.emplace_back(type, &part).second;
    }
  }
  return address;
}

void survivor_search::initialize(const value& address, const Expr* initializer) {
  if (!initializer) return;
  const auto* full = dyn_cast<ExprWithCleanups>(initializer);
  if (const auto* construction = dyn_cast<CXXConstructExpr>(full ? full->getSubExpr() : initializer))
    return construct(address, *construction);
  store(address, evaluate(initializer), *initializer);
}

void survivor_search::note_access(const value& address, const Stmt& where) {
  note_use(address.suspect, danger::address, where);
  if (llvm::none_of(address.targets, [](const object* target) { return target->kind == storage::global; })) return;
  // `if (i < count)` is all that keeps `out[i]` in range.
  const guard deciding = guards_from(0);
  note_use(deciding.as_limit, danger::address, where);
  note_use(deciding.suspect, danger::slight, where);
}

survivor_search::value survivor_search::load(const value& address, QualType type, const Stmt& where) {
  const bool is_constant = !type.isNull() && type.isConstQualified() && !type.isVolatileQualified();
  value loaded{address.choice};
  // A named constant is no access.
  if (!is_constant || !isa<DeclRefExpr>(where)) note_access(address, where);
  for (object* target : address.targets) {
    loaded.add(target->all_contents());
    if (target->kind == storage::local) continue;
    // Before sm_70, the lanes of a warp met by writing shared memory and reading it as volatile.
    if (target->kind == storage::shared && !type.isNull() && type.isVolatileQualified() &&
        ledger_.now.has_unordered_store)
      ledger_.pass({.where = place_of(where), .is_barrier = true});
    if (target->kind == storage::shared || (target->is_written && !is_constant))
      loaded.suspect |= ledger_.now.of_memory;
  }
  if (!may_hold_address(type, context_.ast)) loaded.targets.clear();
  return loaded;
}

void survivor_search::store(const value& address, const value& stored, const Stmt& where) {
  note_access(address, where);
  for (object* target : address.targets) {
    value added = stored;
    added.suspect |= address.choice;
    grow(*target, std::move(added));
    if (target->kind == storage::shared) ledger_.now.has_unordered_store = true;
    if (target->kind == storage::global) has_grown_ |= !std::exchange(target->is_written, true);
  }
}

void survivor_search::grow(object& target, value added) {
  const bool is_reference_result = &target == &frame_->result && frame_->function->getReturnType()->isReferenceType();
  const guard deciding = guards_from(target.guard_count);
  (is_reference_result ? added.choice : added.suspect) |= deciding.suspect;
  added.as_limit |= deciding.as_limit;
  // What comes through memory is not the mask of the lanes that read it.
  if (target.kind != storage::local) added.suspect &= ~from_active_mask;
  has_grown_ |= target.contents.add(added);
}

survivor_search::object& survivor_search::local(frame& owner, const void* key) {
  object*& known = owner.objects[key];
  if (!known) known = &objects_.emplace_back(object{.guard_count = guards_.size()});
  return *known;
}

survivor_search::object& survivor_search::global(const void* key) {
  object*& known = globals_[key];
  if (!known) {
    known = &objects_.emplace_back(object{storage::global});
    known->contents = address_of(*known);
  }
  return *known;
}

} // namespace culprit::tool
