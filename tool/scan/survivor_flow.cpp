// The statements of survivor_search.h. A jump is taken to fall through as well, since the threads that jump and those that
// do not may still meet.
#include "tool/scan/survivor_search.h"
#include "tool/scan/survivors.h"

#include "clang/AST/ASTContext.h"
#include "llvm/Support/SaveAndRestore.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Expressions, over all rounds. It is about a second's work.
constexpr size_t step_limit = 20'000'000;

/// Such a loop ends as soon as no other thread is in its way, whatever value it tries to store.
bool retries_compare_and_swap(const Stmt& loop) {
  return any_in(&loop, [](const Stmt& part) {
    const auto* call = dyn_cast<CallExpr>(&part);
    const StringRef name = name_of(call ? call->getDirectCallee() : nullptr);
    return name.starts_with("atomicCAS") || name.contains("compare_exchange");
  });
}

} // namespace

void plan_for_survivors(scan_context& context, const FunctionDecl& function, kernel_fact& kernel) {
  if (const FunctionDecl* definition = function.getDefinition())
    survivor_search(context).run_kernel(*definition, kernel);
}

void survivor_search::run_kernel(const FunctionDecl& function, kernel_fact& kernel) {
  frame& outermost = frames_.emplace_back();
  outermost.function = &function;
  outermost.users_call = function.getLocation();
  outermost.is_users = kernel.is_users;
  for (const ParmVarDecl* parameter : function.parameters())
    local(outermost, parameter).contents = address_of(global(parameter));
  steps_left_ = step_limit;
  do {
    has_grown_ = false;
    ledger_.restart();
    run_body(outermost);
  } while (has_grown_ && steps_left_);
  ledger_.conclude(kernel);
  if (!steps_left_) kernel.survivor_hazard = "it is too large for culprit to follow what its threads give each other";
}

void survivor_search::run(const Stmt* statement) {
  if (!statement) return;
  if (const auto* expression = dyn_cast<Expr>(statement)) {
    evaluate(expression);
  } else if (const auto* block = dyn_cast<CompoundStmt>(statement)) {
    run_block(*block);
  } else if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl* declaration : declarations->decls())
      if (const auto* variable = dyn_cast<VarDecl>(declaration)) declare(*variable);
  } else if (const auto* branch = dyn_cast<IfStmt>(statement); branch && branch->getCond()) {
    run(branch->getInit());
    run(branch->getConditionVariableDeclStmt());
    run_branch(*branch->getCond(), [&] { run(branch->getThen()); }, [&] { run(branch->getElse()); });
  } else if (const auto* counted = dyn_cast<ForStmt>(statement)) {
    run(counted->getInit());
    run_loop(*counted, {counted->getConditionVariableDeclStmt()}, counted->getCond(), {counted->getBody()},
             counted->getInc());
  } else if (const auto* range = dyn_cast<CXXForRangeStmt>(statement)) {
    for (const Stmt* setup : std::initializer_list<const Stmt*>{range->getInit(), range->getRangeStmt(),
                                                                range->getBeginStmt(), range->getEndStmt()})
      run(setup);
    run_loop(*range, {}, range->getCond(), {range->getLoopVarStmt(), range->getBody()}, range->getInc());
  } else if (const auto* tested_first = dyn_cast<WhileStmt>(statement)) {
    run_loop(*tested_first, {tested_first->getConditionVariableDeclStmt()}, tested_first->getCond(),
             {tested_first->getBody()}, nullptr);
  } else if (const auto* tested_last = dyn_cast<DoStmt>(statement)) {
    run_loop(*tested_last, {tested_last->getBody()}, tested_last->getCond(), {}, nullptr);
  } else if (const auto* choice = dyn_cast<SwitchStmt>(statement)) {
    run_switch(*choice);
  } else if (const auto* label = dyn_cast<SwitchCase>(statement)) {
    for (const jump_target& target : jump_targets_)
      if (target.owner == frame_ && isa<SwitchStmt>(target.statement)) ledger_.now.join(target.on_entry);
    run(label->getSubStmt());
  } else if (const auto* named = dyn_cast<LabelStmt>(statement)) {
    ledger_.now.join(frame_->jumps[named]);
    run(named->getSubStmt());
  } else if (const auto* returned = dyn_cast<ReturnStmt>(statement)) {
    run_return(*returned);
  } else if (isa<BreakStmt, ContinueStmt, GotoStmt>(statement)) {
    run_jump(*statement);
  } else if (const auto* assembly = dyn_cast<GCCAsmStmt>(statement)) {
    run_assembly(*assembly);
    note_if_site(*assembly, 0);
  } else {
    for (const Stmt* child : statement->children()) run(child);
  }
}

void survivor_search::run_block(const CompoundStmt& block) {
  for (const Stmt* statement : block.body()) run(statement);
  for (const Stmt* statement : llvm::reverse(block.body()))
    if (const auto* declarations = dyn_cast<DeclStmt>(statement))
      for (const Decl* declaration : declarations->decls())
        if (const auto* variable = dyn_cast<VarDecl>(declaration); variable && variable->hasLocalStorage())
          destroy(address_of(local(*frame_, variable)), variable->getType(), *statement);
}

void survivor_search::declare(const VarDecl& variable) {
  if (!variable.hasLocalStorage()) return;
  initialize(address_of(local(*frame_, &variable)), variable.getInit());
  if (const auto* parts = dyn_cast<DecompositionDecl>(&variable))
    for (const BindingDecl* binding : parts->bindings())
      if (const VarDecl* holder = binding->getHoldingVar()) declare(*holder);
}

survivor_search::value survivor_search::run_branch(const Expr& condition, llvm::function_ref<void()> if_true,
                                                   llvm::function_ref<void()> if_false) {
  const value tested = evaluate(&condition);
  if (const std::optional<bool> constant = context_.constant_truth(condition)) {
    *constant ? if_true() : if_false();
    return {};
  }
  const llvm::SaveAndRestore deeper(branch_depth_, branch_depth_ + 1);
  guards_.push_back({tested.suspect & ~from_active_mask, tested.as_limit});
  const history before = ledger_.now;
  if_true();
  const history after_true = std::exchange(ledger_.now, before);
  if_false();
  ledger_.now.join(after_true);
  guards_.pop_back();
  return tested;
}

void survivor_search::run_loop(const Stmt& loop, ArrayRef<const Stmt*> before_test, const Expr* condition,
                               ArrayRef<const Stmt*> body, const Expr* step) {
  const auto run_until_continue = [&](ArrayRef<const Stmt*> statements) {
    guards_.emplace_back();
    for (const Stmt* statement : statements) run(statement);
    guards_.pop_back();
    ledger_.now.join(jump_targets_.back().on_continue);
  };
  ledger_.now.join(frame_->jumps[&loop]);
  jump_targets_.push_back({frame_, &loop, guards_.size(), ledger_.now});
  run_until_continue(before_test);
  if (condition) note_loop_end(loop, evaluate(condition).suspect, *condition);
  jump_targets_.back().on_break.join(ledger_.now);
  run_until_continue(body);
  evaluate(step);
  if (!condition || context_.constant_truth(*condition) != false) has_grown_ |= frame_->jumps[&loop].join(ledger_.now);
  ledger_.now.join(jump_targets_.back().on_break);
  jump_targets_.pop_back();
}

void survivor_search::run_switch(const SwitchStmt& choice) {
  run(choice.getInit());
  run(choice.getConditionVariableDeclStmt());
  const value tested = evaluate(choice.getCond());
  const llvm::SaveAndRestore deeper(branch_depth_, branch_depth_ + 1);
  jump_targets_.push_back({frame_, &choice, guards_.size(), ledger_.now, ledger_.now});
  guards_.push_back({tested.suspect & ~from_active_mask});
  run(choice.getBody());
  guards_.pop_back();
  ledger_.now.join(jump_targets_.back().on_break);
  jump_targets_.pop_back();
}

void survivor_search::run_jump(const Stmt& jump) {
  if (const auto* to_label = dyn_cast<GotoStmt>(&jump)) {
    has_grown_ |= frame_->jumps[to_label->getLabel()->getStmt()].join(ledger_.now);
    return note_use(guards_from(frame_->guard).suspect, danger::loop_end, jump);
  }
  const bool is_break = isa<BreakStmt>(jump);
  jump_target& target = *llvm::find_if(llvm::reverse(jump_targets_), [&](const jump_target& enclosing) {
    return is_break || !isa<SwitchStmt>(enclosing.statement);
  });
  (is_break ? target.on_break : target.on_continue).join(ledger_.now);
  guards_[target.guard] = guards_from(target.guard);
  if (is_break) note_loop_end(*target.statement, guards_[target.guard].suspect, jump);
}

void survivor_search::run_return(const ReturnStmt& statement) {
  initialize(address_of(frame_->result), statement.getRetValue());
  has_grown_ |= frame_->on_exit.join(ledger_.now);
  for (const jump_target& target : jump_targets_)
    if (target.owner == frame_) note_loop_end(*target.statement, guards_from(target.guard).suspect, statement);
  guards_[frame_->guard] = guards_from(frame_->guard);
}

void survivor_search::note_loop_end(const Stmt& loop, suspicion deciding, const Stmt& where) {
  if (!(deciding & ~from_active_mask) || isa<SwitchStmt>(loop) || is_run_once(loop, context_.ast)) return;
  note_use(deciding, retries_compare_and_swap(loop) ? danger::slight : danger::loop_end, where);
}

void survivor_search::note_if_site(const Stmt& statement, suspicion condition) {
  const auto found = context_.site_statements.find(&statement);
  if (found == context_.site_statements.end() || !lets_thread_leave(context_.facts.sites[found->second])) return;
  // A warp can run ahead of a lane that has failed, so a survivor that fails in turn might record first and take the blame.
  // A block's barrier waits for the record.
  const bool is_operation = std::holds_alternative<float_facts>(context_.facts.sites[found->second].details);
  const suspicion deciding =
      isa<CallExpr, CXXThrowExpr, GCCAsmStmt>(statement) && !is_operation ? condition | guards_from(0).suspect : 0;
  note_use(deciding & ledger_.now.unnoticed_meetings, danger::slight, statement);
  ledger_.pass_site();
}

void survivor_search::note_use(suspicion used, danger kind, const Stmt& where) {
  if (used & ~from_active_mask) ledger_.note_use(used, kind, place_of(where));
}

survivor_search::guard survivor_search::guards_from(size_t first) const {
  guard all;
  for (size_t i = first; i < guards_.size(); ++i)
    all = {all.suspect | guards_[i].suspect, all.as_limit | guards_[i].as_limit};
  return all;
}

SourceLocation survivor_search::place_of(const Stmt& statement) const {
  return frame_->is_users ? statement.getBeginLoc() : frame_->users_call;
}

} // namespace culprit::tool
