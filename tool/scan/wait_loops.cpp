// Tells a loop that waits for another thread from one that merely touches shared data.
//
// A *poll* reads, at the same address in every iteration, a value that another thread may change. A loop waits if its exit
// depends on a poll. So a compare-and-swap that retries with the value it saw, a work queue, and a probe through a table
// are not waits: each ends whatever the other threads do.
#include "tool/ptx/inline_assembly.h"
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace culprit::tool {

using namespace clang;

namespace {

using variable_set = llvm::SmallPtrSet<const VarDecl*, 8>;

/// The variable that an assignment to `target` changes. A store through a pointer changes none.
const VarDecl* assigned_variable(const Expr* target) {
  const VarDecl* root = root_variable(target);
  return root && (!root->getType()->isPointerType() || isa<DeclRefExpr>(target->IgnoreParenImpCasts())) ? root
                                                                                                        : nullptr;
}

/// Calls `take` with each variable that `statement` itself may set.
void for_each_assigned(const Stmt& statement, llvm::function_ref<void(const VarDecl*)> take) {
  const auto assign = [&](const Expr* target) {
    if (const VarDecl* variable = assigned_variable(target)) take(variable);
  };
  if (const auto* binary = dyn_cast<BinaryOperator>(&statement); binary && binary->isAssignmentOp()) {
    assign(binary->getLHS());
  } else if (const auto* unary = dyn_cast<UnaryOperator>(&statement); unary && unary->isIncrementDecrementOp()) {
    assign(unary->getSubExpr());
  } else if (const auto* assembly = dyn_cast<GCCAsmStmt>(&statement)) {
    for (unsigned i = 0; i < assembly->getNumOutputs(); ++i) assign(assembly->getOutputExpr(i));
  } else if (const auto* call = dyn_cast<CallExpr>(&statement)) {
    for (const Expr* argument : call->arguments()) {
      const auto* address = dyn_cast<UnaryOperator>(argument->IgnoreParenCasts());
      const bool is_address = address && address->getOpcode() == UO_AddrOf;
      // In a template's own text, nothing shows yet that a variable is passed by value.
      if (!is_address && call->isTypeDependent()) continue;
      if (is_address) argument = address->getSubExpr();
      const VarDecl* variable = argument->isLValue() ? assigned_variable(argument) : nullptr;
      if (variable && !argument->getType().isConstQualified() && !variable->getType()->isReferenceType() &&
          (variable->hasLocalStorage() || isa<CXXOperatorCallExpr>(call)))
        take(variable);
    }
  }
}

bool mentions(const Stmt* root, const variable_set& variables, const VarDecl* except = nullptr) {
  return !variables.empty() && any_in(root, [&](const Stmt& statement) {
    const auto* named = dyn_cast<DeclRefExpr>(&statement);
    const auto* variable = named ? dyn_cast<VarDecl>(named->getDecl()) : nullptr;
    return variable && variable != except && variables.contains(variable);
  });
}

/// Grows `variables` by those that `statement` declares from an initializer for which `test` holds.
bool add_declared(const Stmt& statement, variable_set& variables, llvm::function_ref<bool(const Expr*)> test) {
  bool grew = false;
  if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
    for (const Decl* declaration : declarations->decls())
      if (const auto* variable = dyn_cast<VarDecl>(declaration); variable && variable->getInit())
        if (!variables.contains(variable) && test(variable->getInit())) grew = variables.insert(variable).second;
  return grew;
}

/// In a template that is not instantiated, the first of the candidates.
const FunctionDecl* likely_callee(const CallExpr& call) {
  const auto* unresolved = dyn_cast<UnresolvedLookupExpr>(call.getCallee()->IgnoreParenImpCasts());
  if (!unresolved || unresolved->decls().empty()) return call.getDirectCallee();
  return (*unresolved->decls_begin())->getAsFunction();
}

/// As `seen & ~lock_bit` does.
bool forces_bits(const Expr& value) {
  const auto* binary = dyn_cast<BinaryOperator>(value.IgnoreParenCasts());
  return binary && llvm::is_contained({BO_And, BO_Or, BO_AndAssign, BO_OrAssign}, binary->getOpcode());
}

/// The object that an atomic operation works on, or its address.
const Expr* atomic_address(const CallExpr& call) {
  if (const auto* member_call = dyn_cast<CXXMemberCallExpr>(&call)) return member_call->getImplicitObjectArgument();
  return call.getNumArgs() ? call.getArg(0) : nullptr;
}

bool function_polls(scan_context& context, const FunctionDecl& function);

/// The reads of a loop, or of a function that a loop may call.
class poll_finder {
public:
  /// What `ignored`, a part of `code`, assigns does not count as changing.
  poll_finder(scan_context& context, const Stmt& code, const Stmt* ignored = nullptr) : context_(context), code_(code) {
    variable_set inner_counters;
    walk(&code, [&](const Stmt& statement, statement_path path) {
      if (&statement == ignored || llvm::is_contained(path, ignored)) return;
      // An inner loop counts through the same values each time, unless it starts from one that changes.
      if (const auto* inner = dyn_cast<ForStmt>(&statement); inner && inner != &code && inner->getInit())
        add_declared(*inner->getInit(), inner_counters, [](const Expr*) { return true; });
      for_each_assigned(statement, [&](const VarDecl* variable) {
        if (!inner_counters.contains(variable)) changing_.insert(variable);
      });
      const auto* store = dyn_cast<BinaryOperator>(&statement);
      if (!store || !store->isAssignmentOp()) return;
      if (store->getOpcode() == BO_Assign ? is_imposed(*store->getRHS()) : forces_bits(*store))
        imposed_.insert(assigned_variable(store->getLHS()));
    });
    walk(&code, [&](const Stmt& statement, statement_path) {
      add_declared(statement, imposed_,
                   [&](const Expr* value) { return is_imposed(*value) && !isa<CompoundStmt>(code); });
      add_declared(statement, changing_, [&](const Expr* value) {
        return mentions(value, changing_) || any_in(value, [&](const Stmt& part) { return is_poll(part); });
      });
    });
  }

  bool changes_anything_in(const Stmt* root) const { return mentions(root, changing_); }

  bool is_poll(const Stmt& statement) const {
    if (const auto* load = dyn_cast<ImplicitCastExpr>(&statement); load && load->getCastKind() == CK_LValueToRValue) {
      const Expr* source = load->getSubExpr();
      const VarDecl* root = root_variable(source);
      const bool is_own = root && root->hasLocalStorage() && !root->hasAttr<CUDASharedAttr>() &&
                          !root->getType()->isPointerType() && !root->getType()->isReferenceType() &&
                          isa<DeclRefExpr>(source->IgnoreParens());
      return source->getType().isVolatileQualified() && !is_own && is_fixed(source);
    }
    if (const auto* assembly = dyn_cast<GCCAsmStmt>(&statement)) return assembly_polls(*assembly);
    const auto* call = dyn_cast<CallExpr>(&statement);
    const FunctionDecl* callee = call ? likely_callee(*call) : nullptr;
    if (!callee) return false;
    if (const std::optional<bool> polls = primitive_polls(*call, *callee)) return *polls;
    const auto steps = [&](const Expr* argument) { return !argument->isLValue() && steps_with_loop(argument); };
    return llvm::none_of(call->arguments(), steps) && function_polls(context_, *callee);
  }

  /// A compare-and-swap that expects what the last iteration saw.
  bool is_retry(const Stmt& statement) const {
    const auto* call = dyn_cast<CallExpr>(&statement);
    const StringRef name = name_of(call ? likely_callee(*call) : nullptr);
    if (!name.starts_with("atomicCAS") && !name.contains("compare_exchange")) return false;
    const unsigned expected = isa<CXXMemberCallExpr>(call) ? 0 : 1;
    return expected < call->getNumArgs() && mentions(call->getArg(expected), changing_) &&
           !forces_bits(*call->getArg(expected)) && !imposed_.contains(root_variable(call->getArg(expected)));
  }

private:
  /// Whether all or part of `value` is the same whatever the loop has seen.
  bool is_imposed(const Expr& value) const {
    return forces_bits(value) || (!value.isValueDependent() && value.isEvaluatable(context_.ast));
  }

  bool is_fixed(const Expr* address) const {
    const VarDecl* root = root_variable(address);
    return !mentions(address, changing_, root && !root->getType()->isPointerType() ? root : nullptr);
  }

  /// nvcc repeats volatile assembly, so there even a plain load may see another thread's write.
  bool assembly_polls(const GCCAsmStmt& assembly) const {
    const bool repeats_address =
        llvm::none_of(assembly.inputs(), [&](const Expr* input) { return mentions(input, changing_); });
    return llvm::any_of(ptx::read_inline_assembly(assembly_text(assembly)), [&](const ptx::instruction& instruction) {
      if (instruction.does != ptx::effect::load) return instruction.does == ptx::effect::update;
      return instruction.is_fresh || (!instruction.is_read_only && assembly.isVolatile() && repeats_address);
    });
  }

  bool steps_with_loop(const Expr* argument) const {
    if (argument->getType()->isPointerType()) return !is_fixed(argument);
    return argument->getType()->isIntegerType() && mentions(argument, changing_);
  }

  /// Nothing if `callee` is not one of the toolkit's atomic operations.
  std::optional<bool> primitive_polls(const CallExpr& call, const FunctionDecl& callee) const {
    if (!context_.log.is_standard(callee.getLocation())) return std::nullopt;
    const StringRef name = name_of(&callee);
    const auto* method = dyn_cast<CXXMethodDecl>(&callee);
    const bool is_member = method && name_of(method->getParent()).contains("atomic");
    if (!is_member && !name.starts_with("atomic") && !name.starts_with("__nv_atomic_") &&
        (!name.starts_with("__ld") || name == "__ldg"))
      return std::nullopt;
    if (isa<CXXOperatorCallExpr>(call) || name.contains("store") || is_retry(call)) return false;
    const Expr* address = atomic_address(call);
    if (!address || !is_fixed(address)) return false;
    const int direction = direction_of_count(call);
    // A count that is taken back, as at a semaphore that is full, comes to the same value again and again.
    return !direction || any_in(&code_, [&](const Stmt& part) {
      const auto* other = dyn_cast<CallExpr>(&part);
      return other && direction_of_count(*other) == -direction && is_same(*address, *atomic_address(*other));
    });
  }

  /// 1 for an atomic operation that counts up, -1 for one that counts down, and otherwise 0.
  int direction_of_count(const CallExpr& call) const {
    const StringRef name = name_of(likely_callee(call));
    const unsigned index = isa<CXXMemberCallExpr>(call) ? 0 : 1;
    if (index >= call.getNumArgs() || !(name.contains("atomic") || name.starts_with("fetch_"))) return 0;
    const bool adds = name.contains_insensitive("add") || name.starts_with("atomicInc");
    const bool subtracts = name.contains_insensitive("sub") || name.starts_with("atomicDec");
    if (adds == subtracts || is_zero(*call.getArg(index))) return 0;
    const auto* sign = dyn_cast<UnaryOperator>(call.getArg(index)->IgnoreParenCasts());
    return adds == (sign && sign->getOpcode() == UO_Minus) ? -1 : 1;
  }

  bool is_zero(const Expr& value) const {
    bool is_nonzero = true;
    return !value.isValueDependent() && value.EvaluateAsBooleanCondition(is_nonzero, context_.ast) && !is_nonzero;
  }

  bool is_same(const Expr& first, const Expr& second) const {
    llvm::FoldingSetNodeID first_id, second_id;
    first.Profile(first_id, context_.ast, /*Canonical=*/true);
    second.Profile(second_id, context_.ast, /*Canonical=*/true);
    return first_id == second_id;
  }

  scan_context& context_;
  const Stmt& code_;
  /// The variables that differ from one iteration to the next.
  variable_set changing_;
  /// Those that each iteration sets to a constant, wholly or in some bits.
  variable_set imposed_;
};

bool function_polls(scan_context& context, const FunctionDecl& function) {
  const Stmt* body = function.getBody();
  if (!body) return false;
  return answer_once(context.polls, function, [&] {
    const poll_finder finder(context, *body);
    const auto polls = [&](const Stmt& statement) { return finder.is_poll(statement); };
    return !any_in(body, [&](const Stmt& statement) { return finder.is_retry(statement); }) && any_in(body, polls);
  });
}

const Expr* condition_of(const Stmt& statement) {
  if (const auto* loop = dyn_cast<ForStmt>(&statement)) return loop->getCond();
  if (const auto* loop = dyn_cast<WhileStmt>(&statement)) return loop->getCond();
  if (const auto* loop = dyn_cast<DoStmt>(&statement)) return loop->getCond();
  if (const auto* branch = dyn_cast<IfStmt>(&statement)) return branch->getCond();
  if (const auto* choice = dyn_cast<SwitchStmt>(&statement)) return choice->getCond();
  return nullptr;
}

/// `while (*flag == 0) __threadfence();`: nothing of its own can change the condition.
bool spins_on_plain_memory(const Stmt& loop, const poll_finder& finder) {
  const Expr* condition = condition_of(loop);
  const auto reads_memory = [](const Stmt& part) {
    const auto* unary = dyn_cast<UnaryOperator>(&part);
    const auto* named = dyn_cast<DeclRefExpr>(&part);
    const auto* variable = named ? dyn_cast<VarDecl>(named->getDecl()) : nullptr;
    const auto* member = dyn_cast<MemberExpr>(&part);
    return isa<ArraySubscriptExpr>(part) || (unary && unary->getOpcode() == UO_Deref) ||
           (member && member->isArrow()) ||
           (variable && variable->hasGlobalStorage() && !variable->getType().isConstQualified());
  };
  const auto acts = [](const Stmt& part) {
    const auto* call = dyn_cast<CallExpr>(&part);
    const StringRef name = call ? global_callee(*call).name : "";
    const auto* binary = dyn_cast<BinaryOperator>(&part);
    const auto* unary = dyn_cast<UnaryOperator>(&part);
    return (call && !name.starts_with("__threadfence") && !name.starts_with("__sync") && name != "__nanosleep") ||
           (binary && binary->isAssignmentOp()) || (unary && unary->isIncrementDecrementOp()) ||
           isa<BreakStmt, ReturnStmt, GotoStmt>(part);
  };
  return condition && any_in(condition, reads_memory) && !finder.changes_anything_in(condition) && !any_in(&loop, acts);
}

/// `while (i < n) if (flags[i]) ++i;`: the loop moves on only when a poll lets it.
bool waits_to_step(scan_context& context, const Stmt& loop, const poll_finder& whole) {
  const Expr* condition = condition_of(loop);
  return is_open_loop(loop, context.ast) && whole.changes_anything_in(condition) &&
         any_in(&loop, [&](const Stmt& part) {
           const auto* branch = dyn_cast<IfStmt>(&part);
           if (!branch || branch->getElse()) return false;
           const poll_finder rest(context, loop, branch->getThen());
           return !rest.changes_anything_in(condition) &&
                  any_in(branch->getCond(), [&](const Stmt& read) { return rest.is_poll(read); });
         });
}

} // namespace

bool has_wait_by_goto(scan_context& context, const CompoundStmt& block) {
  const ArrayRef<const Stmt*> body(block.body_begin(), block.body_end());
  for (size_t first = 0; first < body.size(); ++first) {
    const auto* label = dyn_cast<LabelStmt>(body[first]);
    const auto jumps_back = [&](const Stmt& part) {
      return isa<GotoStmt>(part) && cast<GotoStmt>(part).getLabel() == label->getDecl();
    };
    size_t end = label ? body.size() : first;
    while (end > first && !any_in(body[end - 1], jumps_back)) --end;
    if (end == first) continue;
    const SmallVector<Stmt*> repeated(block.body_begin() + first, block.body_begin() + end);
    if (is_wait_loop(context, *CompoundStmt::Create(context.ast, repeated, FPOptionsOverride(), {}, {}))) return true;
  }
  return false;
}

bool is_wait_loop(scan_context& context, const Stmt& loop) {
  const poll_finder finder(context, loop);
  if (spins_on_plain_memory(loop, finder) || waits_to_step(context, loop, finder)) return true;
  const auto is_poll = [&](const Stmt& statement) { return finder.is_poll(statement); };
  if (!any_in(&loop, is_poll)) return false;

  variable_set polled;
  const auto depends = [&](const Stmt* root) {
    return (any_in(root, is_poll) || mentions(root, polled)) &&
           !any_in(root, [&](const Stmt& statement) { return finder.is_retry(statement); });
  };
  const auto is_controlled = [&](statement_path path) {
    return llvm::any_of(path, [&](const Stmt* outer) { return depends(condition_of(*outer)); });
  };
  for (bool grew = true; std::exchange(grew, false);) {
    walk(&loop, [&](const Stmt& statement, statement_path path) {
      grew |= add_declared(statement, polled, depends);
      for_each_assigned(statement, [&](const VarDecl* variable) {
        if (!polled.contains(variable) && (depends(&statement) || is_controlled(path)))
          grew = polled.insert(variable).second;
      });
    });
  }

  bool waits = depends(condition_of(loop));
  walk(&loop, [&](const Stmt& statement, statement_path path) {
    const bool breaks_inner = isa<BreakStmt>(statement) && llvm::any_of(path.drop_front(), [](const Stmt* outer) {
                                return isa<ForStmt, WhileStmt, DoStmt, SwitchStmt, CXXForRangeStmt>(outer);
                              });
    if (isa<BreakStmt, ReturnStmt, GotoStmt>(statement) && !breaks_inner) waits = waits || is_controlled(path);
  });
  return waits;
}

} // namespace culprit::tool
