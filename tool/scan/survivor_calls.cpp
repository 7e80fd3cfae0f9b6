// The calls and the inline assembly of survivor_search.h.
#include "tool/ptx/inline_assembly.h"
#include "tool/scan/call_targets.h"
#include "tool/scan/meetings.h"
#include "tool/scan/survivor_search.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/Builtins.h"
#include "llvm/Support/SaveAndRestore.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Its last argument is a number of bytes.
bool moves_bytes(StringRef name) {
  return name.contains("memcpy") || name.contains("memmove") || name.contains("memset");
}

/// The arguments of one of the toolkit's functions that say where it acts, though it shows no access through them.
template <class Value> ArrayRef<Value> unseen_addresses(StringRef name, ArrayRef<Value> arguments) {
  if (arguments.empty()) return {};
  if (moves_bytes(name)) return arguments.take_back();
  if (name == "free" || name == "cudaFree") return arguments;
  return name.starts_with("surf") ? arguments.drop_front() : ArrayRef<Value>();
}

} // namespace

survivor_search::value survivor_search::evaluate_call(const CallExpr& call) {
  if (const auto* launch = dyn_cast<CUDAKernelCallExpr>(&call)) {
    for (const Expr* argument : llvm::concat<const Expr* const>(arguments_of(*launch->getConfig()), arguments_of(call)))
      note_use(read(argument).suspect, danger::address, call);
    note_if_site(call, 0);
    return {};
  }
  if (const std::optional<meeting_call> meeting = meeting_of(context_, call))
    return evaluate_meeting(call, meeting->form, meeting->has_known_text);
  const FunctionDecl* direct = call.getDirectCallee();
  if (name_of(direct) == "__activemask") return read_active_mask();

  const bool has_object_argument = direct && arguments_for(call, *direct).size() < call.getNumArgs();
  const value self = evaluate(has_object_argument ? call.getArg(0) : call.getCallee());
  value result;
  for (const FunctionDecl* callee :
       direct ? SmallVector<const FunctionDecl*, 2>{direct} : functions_of(*call.getCallee())) {
    const SmallVector<value, 4> arguments = evaluate_arguments(call, *callee);
    note_if_site(call, arguments.empty() ? 0 : arguments.front().suspect);
    result.add(call_function(*callee, call, self, arguments));
  }
  return result;
}

survivor_search::value survivor_search::evaluate_meeting(const CallExpr& call, meeting_form form, bool has_known_text) {
  const StringRef name = name_of(call.getDirectCallee());
  SmallVector<value, 4> arguments;
  value result;
  for (const Expr* argument : call.arguments()) result.add(arguments.emplace_back(evaluate(argument)));
  // Threads that disagree about whether to come may wait for each other at different meetings.
  note_use(guards_from(0).suspect, danger::slight, call);

  meeting_visit meeting{.where = place_of(call),
                        .is_barrier = form != meeting_form::warp_operation,
                        .spans_blocks = name.contains("cluster")};
  const auto known = context_.meeting_index.find(call.getRParenLoc());
  if (has_known_text && known != context_.meeting_index.end() && context_.facts.meetings[known->second].is_editable)
    meeting.editable = known->second;
  if (form == meeting_form::barrier || form == meeting_form::voting_barrier) {
    // The threads on the other side of the branch may be at a barrier of their own, with a site before it.
    if (meeting.editable && branch_depth_) ledger_.now.has_site = true;
    result.suspect |= meeting.editable ? ledger_.pass_editable_barrier(*meeting.editable) : ledger_.pass(meeting);
    return result;
  }
  result.add(evaluate_warp_meeting(call, meeting, arguments));
  // `__match_all_sync` also gives a result through a pointer.
  if (call.getNumArgs() && call.getArg(call.getNumArgs() - 1)->getType()->isPointerType())
    store(arguments.back(), {result.suspect}, call);
  return result;
}

survivor_search::value survivor_search::evaluate_warp_meeting(const CallExpr& call, meeting_visit meeting,
                                                              ArrayRef<value> arguments) {
  const StringRef name = name_of(call.getDirectCallee());
  const suspicion of_mask = name.contains("sync") && !arguments.empty() ? arguments.front().suspect : 0;
  // A vote's result is the same for all the lanes that took part, so they can still meet by it.
  note_use(of_mask & ~votes_, danger::loop_end, call);
  const bool is_shuffle = name.contains("shfl");
  if (of_mask & from_active_mask) {
    // The mask may already lack the failed lane, and then a roll call would not miss it.
    const bool reads_fixed_lane = is_shuffle && arguments.size() > 2 && !(arguments[2].suspect & from_active_mask);
    if (reads_fixed_lane || meeting.is_barrier)
      meeting.editable.reset();
    else if (has_fresh_active_mask(of_mask))
      return {};
  } else if (meeting.editable && branch_depth_) {
    // The lanes on the other side of the branch may join it from a meeting of their own, with a site before that.
    has_grown_ |= ledger_.now.has_site && !std::exchange(has_site_before_divided_meeting_, true);
    if (has_site_before_divided_meeting_ && !ledger_.now.has_site) ledger_.pass_site();
  }
  // A shuffle or a vote orders no memory, but old code relies on it to.
  const bool orders_memory = meeting.is_barrier || (meeting.editable && ledger_.now.has_unordered_store);
  const suspicion own = ledger_.pass(meeting);
  // A mask that was voted on may lack the failed lane too. That lane is missed at the vote.
  if (orders_memory) ledger_.now.of_memory |= own | (of_mask & votes_);
  if (!is_shuffle) votes_ |= own;
  return {own};
}

survivor_search::value survivor_search::read_active_mask() {
  ledger_.now.has_site_since_active_mask = false;
  return {from_active_mask};
}

/// Then every lane of the mask is there.
bool survivor_search::has_fresh_active_mask(suspicion of_mask) const {
  return (of_mask & from_active_mask) && !ledger_.now.has_site_since_active_mask;
}

SmallVector<survivor_search::value, 4> survivor_search::evaluate_arguments(const Stmt& call,
                                                                           const FunctionDecl& callee) {
  const FunctionDecl& definition = callee.getDefinition() ? *callee.getDefinition() : callee;
  SmallVector<value, 4> values;
  for (const auto [index, argument] : llvm::enumerate(arguments_for(call, callee))) {
    values.push_back(evaluate(argument));
    if (index >= definition.getNumParams() || !can_hold_function(definition.getParamDecl(index)->getType())) continue;
    for (const FunctionDecl* passed : functions_of(*argument))
      has_grown_ |= functions_passed_[definition.getParamDecl(index)].insert(passed).second;
  }
  return values;
}

/// A kernel with a call whose targets are not known has a hazard already.
SmallVector<const FunctionDecl*, 2> survivor_search::functions_of(const Expr& pointer) {
  SmallVector<const FunctionDecl*, 2> functions;
  for (const ValueDecl* target : targets_of(pointer, context_.ast).value_or(call_targets()))
    if (const auto* function = dyn_cast<FunctionDecl>(target))
      functions.push_back(function);
    else
      llvm::append_range(functions, functions_passed_[target]);
  return functions;
}

survivor_search::value survivor_search::call_function(const FunctionDecl& callee, const Stmt& call, const value& self,
                                                      ArrayRef<value> arguments) {
  if (const auto* method = dyn_cast<CXXMethodDecl>(&callee);
      method && (method->isTrivial() || (method->isDefaulted() && !method->hasBody()))) {
    if (!arguments.empty())
      store(self, load(arguments.front(), method->getParamDecl(0)->getType().getNonReferenceType(), call), call);
    return self;
  }
  if (context_.is_standard_or_builtin(callee))
    for (const value& argument : unseen_addresses(name_of(&callee), arguments))
      note_use(argument.suspect, danger::address, call);
  const FunctionDecl* definition = nullptr;
  if (!callee.getBody(definition) || (moves_bytes(name_of(&callee)) && context_.log.is_standard(callee.getLocation())))
    return call_builtin(callee, call, arguments);

  // A recursive call goes back to the frame that is running.
  frame* called = frame_;
  while (called && called->function != definition) called = called->caller;
  const bool is_recursive = called;
  if (!is_recursive) {
    frame*& known = frame_->calls[{&call, definition}];
    if (!known) {
      known = &frames_.emplace_back();
      known->caller = frame_;
      known->function = definition;
      known->users_call = place_of(call);
      known->is_users = context_.log.file_of(definition->getLocation()) >= 0;
      known->guard = known->self.guard_count = known->result.guard_count = guards_.size();
    }
    called = known;
  }
  grow(called->self, self);
  for (const auto [parameter, argument] : llvm::zip(definition->parameters(), arguments))
    grow(local(*called, parameter), argument);
  if (is_recursive) {
    note_use(guards_from(called->guard).suspect, danger::loop_end, call);
    has_grown_ |= called->on_entry.join(ledger_.now);
    ledger_.now.join(called->on_exit);
  } else {
    run_body(*called);
  }
  return called->result.all_contents();
}

void survivor_search::run_body(frame& called) {
  const llvm::SaveAndRestore entered(frame_, &called);
  guards_.emplace_back();
  ledger_.now.join(called.on_entry);
  if (const auto* constructor = dyn_cast<CXXConstructorDecl>(called.function))
    for (const CXXCtorInitializer* initializer : constructor->inits()) {
      const FieldDecl* field = initializer->getMember();
      initialize(field ? address_of_member(current_this(), *field) : current_this(), initializer->getInit());
    }
  const Stmt* body = called.function->getBody();
  run(body);
  if (const auto* destructor = dyn_cast<CXXDestructorDecl>(called.function)) {
    for (const FieldDecl* field : destructor->getParent()->fields()) destroy(current_this(), field->getType(), *body);
    for (const CXXBaseSpecifier& base : destructor->getParent()->bases())
      destroy(current_this(), base.getType(), *body);
  }
  has_grown_ |= called.on_exit.join(ledger_.now);
  ledger_.now = called.on_exit;
  guards_.pop_back();
}

/// A function of the compiler's or the toolkit's. It may read and write whatever it is given a pointer to.
survivor_search::value survivor_search::call_builtin(const FunctionDecl& callee, const Stmt& call,
                                                     ArrayRef<value> arguments) {
  const StringRef name = name_of(&callee);
  value result;
  for (const value& argument : arguments) result.add(argument);
  if (callee.getBuiltinID() && context_.ast.BuiltinInfo.isConst(callee.getBuiltinID())) return result;

  value given;
  SmallVector<const value*, 2> written;
  for (const auto [argument, passed] : llvm::zip(arguments_for(call, callee), arguments)) {
    const QualType target = argument->isGLValue() ? argument->getType() : argument->getType()->getPointeeType();
    if (target.isNull() || (target->isVoidType() && !moves_bytes(name))) {
      given.add(passed);
      continue;
    }
    // An atomic counter in global memory is whole whoever is missing, so only what was put there can be suspect.
    given.add(load(passed, target.getUnqualifiedType().withConst(), call));
    if (!target.isConstQualified() && !name.contains("ldg")) written.push_back(&passed);
  }
  for (const value* address : written) store(*address, given, call);
  const QualType returned = callee.getReturnType();
  if (!returned->isPointerType() && !returned->isReferenceType()) return given;
  result.add(given);
  if (result.targets.empty() || name == "malloc") result.targets = {&global(&call)};
  return result;
}

void survivor_search::construct(const value& address, const CXXConstructExpr& construction) {
  const FunctionDecl& constructor = *construction.getConstructor();
  call_function(constructor, construction, address, evaluate_arguments(construction, constructor));
}

void survivor_search::destroy(const value& address, QualType type, const Stmt& where) {
  if (const CXXDestructorDecl* destructor = destructor_of(type)) call_function(*destructor, where, address, {});
}

void survivor_search::run_assembly(const GCCAsmStmt& assembly) {
  SmallVector<value, 4> outputs, operands;
  for (unsigned i = 0; i < assembly.getNumOutputs(); ++i) {
    const Expr* output = assembly.getOutputExpr(i);
    outputs.push_back(evaluate(output));
    operands.push_back(assembly.isOutputPlusConstraint(i) ? load(outputs.back(), output->getType(), assembly)
                                                          : value());
  }
  for (const Expr* input : assembly.inputs()) operands.push_back(read(input));
  value result;
  for (const value& operand : operands) result.add(operand);

  const std::string text = assembly_text(assembly);
  for (const ptx::instruction& instruction : ptx::read_inline_assembly(text)) {
    using ptx::effect;
    if (instruction.does == effect::active_mask) result.add(read_active_mask());
    if (instruction.does == effect::barrier ||
        (instruction.does == effect::exchange && !has_fresh_active_mask(result.suspect)))
      result.suspect |= ledger_.pass(
          {place_of(assembly), {}, instruction.does == effect::barrier, StringRef(text).contains("cluster")});
    if (!llvm::is_contained({effect::load, effect::store, effect::update}, instruction.does)) continue;

    SmallVector<value, 2> addresses;
    for (const unsigned operand : instruction.address_operands)
      if (operand < operands.size()) addresses.push_back(operands[operand]);
    if (instruction.has_computed_address) addresses = {result};
    for (value& address : addresses) {
      if (instruction.avoids_shared) llvm::erase(address.targets, &shared_);
      if (instruction.is_shared || (address.targets.empty() && !instruction.avoids_shared))
        address.add(address_of(shared_));
      const QualType type = context_.ast.LongTy;
      result.add(load(address,
                      instruction.does == effect::load && instruction.is_fresh ? type.withVolatile() : type.withConst(),
                      assembly));
    }
    if (instruction.does != effect::load && !addresses.empty()) store(addresses.front(), result, assembly);
  }
  for (const value& output : outputs) store(output, result, assembly);
}

} // namespace culprit::tool
