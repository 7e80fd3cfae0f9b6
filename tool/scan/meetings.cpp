#include "tool/scan/meetings.h"

#include "tool/ptx/inline_assembly.h"

#include "clang/AST/Attr.h"

namespace culprit::tool {

using namespace clang;

namespace {

bool starts_with_any(StringRef name, std::initializer_list<StringRef> prefixes) {
  return llvm::any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

/// `block.sync()` or `sync(block)`, of cooperative groups.
bool syncs_thread_block(const FunctionDecl& callee) {
  const auto* method = dyn_cast<CXXMethodDecl>(&callee);
  const CXXRecordDecl* group = method ? method->getParent()
                               : callee.getNumParams() == 1
                                   ? callee.getParamDecl(0)->getType().getNonReferenceType()->getAsCXXRecordDecl()
                                   : nullptr;
  return name_of(group) == "thread_block";
}

/// The roll call takes a barrier's place, so the group that it names is not worked out.
bool has_effect_besides(const CallExpr& barrier) {
  return any_in(&barrier, [&](const Stmt& part) {
    const auto* call = dyn_cast<CallExpr>(&part);
    return &part != &barrier && (isa<BinaryOperator>(part) ||
                                 (isa<UnaryOperator>(part) && cast<UnaryOperator>(part).isIncrementDecrementOp()) ||
                                 (call && name_of(call->getDirectCallee()) != "this_thread_block"));
  });
}

bool may_meet_unseen(const Stmt& statement) {
  if (const auto* load = dyn_cast<ImplicitCastExpr>(&statement))
    return load->getCastKind() == CK_LValueToRValue && load->getSubExpr()->getType().isVolatileQualified();
  return isa<GCCAsmStmt>(statement) &&
         llvm::any_of(ptx::read_inline_assembly(assembly_text(statement)), [](const ptx::instruction& instruction) {
           return instruction.does == ptx::effect::barrier || instruction.does == ptx::effect::exchange ||
                  instruction.is_fresh;
         });
}

bool has_room_for_roll_call(const scan_context& context, const visit& at, const CallExpr& call, meeting_form form) {
  if (!at.function || at.function->isConstexpr() || context.log.is_exempt(call.getBeginLoc())) return false;
  if (form == meeting_form::barrier && has_effect_besides(call)) return false;
  // A mask in braces cannot be wrapped.
  if (call.getNumArgs() && isa<InitListExpr>(call.getArg(0)->IgnoreImplicit())) return false;
  // A warp's roll call is a statement inside an expression, which only a function's body may have.
  if (at.path.empty() || at.path.front() != at.function->getBody() ||
      llvm::any_of(at.path, llvm::IsaPred<CXXDefaultArgExpr, CXXDefaultInitExpr>))
    return false;
  // The linker may keep another unit's copy of such a function, which has no roll call.
  const bool is_mergeable =
      at.function->isExternallyVisible() && (at.function->isInlined() || at.function->isTemplateInstantiation());
  return !context.request.relocatable || !is_mergeable || at.function->hasAttr<CUDAGlobalAttr>() ||
         at.function->hasAttr<AlwaysInlineAttr>();
}

meeting_fact describe(scan_context& context, const CallExpr& call, meeting_form form) {
  meeting_fact meeting{form, context.log.position_of(call.getBeginLoc()), {}, {}};
  const std::optional<anchor> whole = llvm::expectedToOptional(context.anchor_of(call.getSourceRange()));
  const bool has_mask = !meeting.is_for_block() && !isa<CXXDefaultArgExpr>(call.getArg(0));
  if (has_mask) meeting.lanes = llvm::expectedToOptional(context.anchor_of(call.getArg(0)->getSourceRange()));
  meeting.call = whole.value_or(anchor());
  meeting.is_editable = whole && (meeting.lanes || !has_mask);
  return meeting;
}

} // namespace

std::optional<meeting_call> meeting_of(const scan_context& context, const FunctionDecl& callee) {
  using enum meeting_form;
  const StringRef name = name_of(&callee);
  if ((name != "sync" && !name.starts_with("__")) || !context.is_standard_or_builtin(callee)) return std::nullopt;
  if (name == "sync") return syncs_thread_block(callee) ? std::optional(meeting_call{barrier, true}) : std::nullopt;
  if (name == "__syncthreads") return meeting_call{barrier, true};
  if (name.starts_with("__syncthreads_")) return meeting_call{voting_barrier, true};
  if (name == "__syncwarp") return meeting_call{warp_barrier, true};
  if (starts_with_any(name, {"__shfl", "__ballot", "__match_a", "__reduce_"}) ||
      llvm::is_contained({"__any", "__all", "__any_sync", "__all_sync", "__uni_sync"}, name))
    return meeting_call{warp_operation, name.ends_with("_sync")};
  if (starts_with_any(name, {"__nvvm_shfl", "__nvvm_vote", "__nvvm_match", "__nvvm_redux"}))
    return meeting_call{warp_operation};
  if (starts_with_any(name, {"__nvvm_bar0_"})) return meeting_call{voting_barrier};
  if (starts_with_any(name, {"__nvvm_bar", "__barrier_sync", "__cluster_barrier_wait"})) return meeting_call{barrier};
  return std::nullopt;
}

void record_meeting(scan_context& context, const visit& at) {
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  const std::optional<meeting_call> found = call ? meeting_of(context, *call) : std::nullopt;
  function_fact& function = context.facts.functions[at.node];
  function.has_meeting = function.has_meeting || found || may_meet_unseen(at.statement);
  // `group.sync()` in a template may be a block's barrier in one instantiation, and something else in another.
  if (!call || !at.is_users_code || (!found && name_of(call->getDirectCallee()) != "sync")) return;

  std::vector<meeting_fact>& meetings = context.facts.meetings;
  const bool is_editable = found && found->has_known_text && has_room_for_roll_call(context, at, *call, found->form);
  const auto [entry, is_new] = context.meeting_index.try_emplace(call->getRParenLoc(), meetings.size());
  if (is_new) meetings.push_back(is_editable ? describe(context, *call, found->form) : meeting_fact());
  meetings[entry->second].is_editable &= is_editable;
  function.meetings.push_back(entry->second);
}

} // namespace culprit::tool
