// Follows suspect values through one kernel, as an interpreter would: every path at once, and each call on its own.
//
// A variable has one value for the whole kernel, which gathers all that is ever stored in it. So the search goes
// over the kernel again until nothing grows. survivor_meetings.h says what a suspect value is.
#pragma once

#include "tool/scan/survivor_meetings.h"

#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <deque>

namespace culprit::tool {

class survivor_search {
public:
  explicit survivor_search(scan_context& context) : context_(context), ledger_(context) {}

  void run_kernel(const clang::FunctionDecl& function, kernel_fact& kernel);

private:
  struct object;

  /// What is known of an expression's value. That of an lvalue is its address.
  struct value {
    suspicion suspect = 0;
    /// The part of `suspect` that came through an ordering of integers, as a test of an index against its limit does.
    suspicion as_limit = 0;
    /// Of a reference such as `std::max` returns: what chose among objects that are all valid.
    suspicion choice = 0;
    llvm::SmallVector<object*, 2> targets = {};

    /// Returns whether it grew.
    bool add(const value& other);
  };

  enum class storage : std::uint8_t {
    /// A thread's own variable.
    local,
    /// All of shared memory, as one object.
    shared,
    /// All the global memory that one of the kernel's parameters, or one variable, leads to.
    global
  };

  struct object {
    storage kind = storage::local;
    value contents = {};
    bool is_written = false;
    /// How many guards there were where it was declared. Only the later ones decide what it holds.
    size_t guard_count = 0;
    /// A local object of class type has a part for the members of each type, since code steps from `&v.x` to `v.y`.
    std::vector<std::pair<clang::QualType, object*>> parts = {};
    object* whole = nullptr;
    unsigned depth = 0;

    /// What was stored in it, in any of its parts, or in all of an object that it is part of.
    value all_contents() const;
  };

  /// One call of a function, by way of one chain of calls.
  struct frame {
    frame* caller = nullptr;
    const clang::FunctionDecl* function = nullptr;
    /// The call in the user's code that this one is, or is made under.
    clang::SourceLocation users_call;
    bool is_users = false;
    /// The index of its guard, which gathers the conditions of its early returns.
    size_t guard = 0;
    object self, result;
    history on_entry, on_exit;
    /// By declaration, or by the expression that makes a temporary.
    llvm::DenseMap<const void*, object*> objects;
    /// What has come by a jump: to a loop's head, or to a label.
    llvm::DenseMap<const clang::Stmt*, history> jumps;
    llvm::DenseMap<std::pair<const void*, const clang::FunctionDecl*>, frame*> calls;
  };

  /// A loop or a switch that is being run.
  struct jump_target {
    const frame* owner;
    const clang::Stmt* statement;
    /// The index of its guard, which gathers the conditions of the jumps that skip the rest of its body.
    size_t guard;
    history on_entry, on_break = {}, on_continue = {};
  };

  /// A condition that decides whether the code being run is reached.
  struct guard {
    suspicion suspect = 0, as_limit = 0;
  };

  // Statements, in survivor_flow.cpp.
  void run(const clang::Stmt* statement);
  void run_block(const clang::CompoundStmt& block);
  void declare(const clang::VarDecl& variable);
  /// Returns the condition's value.
  value run_branch(const clang::Expr& condition, llvm::function_ref<void()> if_true,
                   llvm::function_ref<void()> if_false);
  void run_loop(const clang::Stmt& loop, llvm::ArrayRef<const clang::Stmt*> before_test, const clang::Expr* condition,
                llvm::ArrayRef<const clang::Stmt*> body, const clang::Expr* step);
  void run_switch(const clang::SwitchStmt& choice);
  void run_jump(const clang::Stmt& jump);
  void run_return(const clang::ReturnStmt& statement);
  void note_loop_end(const clang::Stmt& loop, suspicion deciding, const clang::Stmt& where);
  void note_if_site(const clang::Stmt& statement, suspicion condition);
  void note_use(suspicion used, danger kind, const clang::Stmt& where);
  guard guards_from(size_t first) const;
  /// The statement's place in the user's code.
  clang::SourceLocation place_of(const clang::Stmt& statement) const;

  // Expressions and memory, in survivor_expressions.cpp.
  value evaluate(const clang::Expr* expression);
  value evaluate_parts(const clang::Expr& expression);
  value evaluate_cast(const clang::CastExpr& cast);
  value evaluate_unary(const clang::UnaryOperator& unary);
  value evaluate_binary(const clang::BinaryOperator& binary);
  value evaluate_choice(const clang::AbstractConditionalOperator& choice);
  /// Loads it if it is an lvalue.
  value read(const clang::Expr* expression);
  value address_of(const clang::DeclRefExpr& named);
  value captured_by_unseen_lambda();
  value current_this();
  value address_of_member(value address, const clang::FieldDecl& field);
  void initialize(const value& address, const clang::Expr* initializer);
  void note_access(const value& address, const clang::Stmt& where);
  /// `type` is that of the lvalue, or null.
  value load(const value& address, clang::QualType type, const clang::Stmt& where);
  void store(const value& address, const value& stored, const clang::Stmt& where);
  void grow(object& target, value added);
  object& local(frame& owner, const void* key);
  object& global(const void* key);
  static value address_of(object& target) { return {.targets = {&target}}; }

  // Calls and assembly, in survivor_calls.cpp.
  value evaluate_call(const clang::CallExpr& call);
  value evaluate_meeting(const clang::CallExpr& call, meeting_form form, bool has_known_text);
  value evaluate_warp_meeting(const clang::CallExpr& call, meeting_visit meeting, llvm::ArrayRef<value> arguments);
  value call_function(const clang::FunctionDecl& callee, const clang::Stmt& call, const value& self,
                      llvm::ArrayRef<value> arguments);
  value call_builtin(const clang::FunctionDecl& callee, const clang::Stmt& call, llvm::ArrayRef<value> arguments);
  void run_body(frame& called);
  void construct(const value& address, const clang::CXXConstructExpr& construction);
  void destroy(const value& address, clang::QualType type, const clang::Stmt& where);
  llvm::SmallVector<value, 4> evaluate_arguments(const clang::Stmt& call, const clang::FunctionDecl& callee);
  llvm::SmallVector<const clang::FunctionDecl*, 2> functions_of(const clang::Expr& pointer);
  void run_assembly(const clang::GCCAsmStmt& assembly);
  value read_active_mask();
  bool has_fresh_active_mask(suspicion of_mask) const;

  scan_context& context_;
  meeting_ledger ledger_;
  std::deque<frame> frames_;
  std::deque<object> objects_;
  object shared_{storage::shared};
  llvm::DenseMap<const void*, object*> globals_;
  /// By parameter: the functions that have been passed for it.
  llvm::DenseMap<const clang::ValueDecl*, llvm::SmallPtrSet<const clang::FunctionDecl*, 2>> functions_passed_;
  frame* frame_ = nullptr;
  std::vector<guard> guards_;
  std::vector<jump_target> jump_targets_;
  /// How many branches, that are not decided at compile time, enclose the code being run.
  unsigned branch_depth_ = 0;
  /// The meetings whose result is a mask of lanes.
  suspicion votes_ = 0;
  /// A site may have run before a warp's meeting that is in a branch.
  bool has_site_before_divided_meeting_ = false;
  size_t steps_left_ = 0;
  bool has_grown_ = false;
};

} // namespace culprit::tool
