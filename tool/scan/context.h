// The finders, and what they share during one pass. A *finder* looks at one statement, and adds a site if the statement is
// one of its kind. Every finder is shown every statement outside the toolkit and the standard libraries.
#pragma once

#include "tool/scan/float_order.h"
#include "tool/scan/local_pointers.h"
#include "tool/scan/loop_tests.h"
#include "tool/scan/lost_code.h"
#include "tool/scan/origins.h"
#include "tool/scan/places.h"
#include "tool/scan/products.h"
#include "tool/scan/ranges.h"
#include "tool/scan/syntax.h"

namespace culprit::tool {

/// A statement that is being visited.
struct visit {
  const clang::Stmt& statement;
  statement_path path;
  /// Null in an initializer at namespace scope.
  const clang::FunctionDecl* function;
  execution_sides sides;
  /// Its node in the call graph.
  int node;
  /// It is in one of the user's files, and not in a library's header.
  bool is_users_code;
  /// This is a device pass over CUDA, and the function is marked for the device or is one that a kernel may call unmarked.
  bool may_run_on_device;
};

class scan_context {
public:
  scan_context(const unit_request& request, clang::ASTContext& ast, clang::Preprocessor& preprocessor,
               preprocess_log& log, pass_facts& facts)
      : request(request), ast(ast), preprocessor(preprocessor), log(log), facts(facts) {}

  /// Where a site is.
  struct extent {
    /// The token that makes it a site. It tells sites apart, and is the same in every instantiation.
    clang::SourceLocation mark;
    /// The tokens to anchor.
    clang::SourceRange edited;
    /// The whole site, for its line and for exemptions.
    clang::SourceRange whole;
  };

  /// The site at `where`. The first visit makes it from `details`; a template's instantiations then visit it again. Null if
  /// it is exempt. The pointer lasts until the next call.
  site_fact* site_at(site_details details, const extent& where, const visit& at);

  llvm::Expected<anchor> anchor_of(clang::SourceRange tokens) {
    return find_anchor(tokens.getBegin(), tokens.getEnd(), log, preprocessor, facts);
  }
  /// As written where that is possible, and otherwise as Clang prints it.
  std::string text_of(const clang::Expr& expression) const;
  /// "file:line".
  std::string line_of(clang::SourceLocation location) const;
  /// Nothing if `condition` is not decided at compile time.
  std::optional<bool> constant_truth(const clang::Expr& condition);
  /// It is in the toolkit or the C and C++ libraries, or is built in. Clang declares a built-in function where it is first
  /// used, which may be in the user's file, so its location does not tell.
  bool is_standard_or_builtin(const clang::FunctionDecl& function) const;
  /// The name token of the macro whose body has the token at `location`.
  clang::SourceLocation macro_name_of(clang::SourceLocation location) const;

  const unit_request& request;
  clang::ASTContext& ast;
  clang::Preprocessor& preprocessor;
  preprocess_log& log;
  pass_facts& facts;
  /// Clang's, in the order of their locations.
  llvm::ArrayRef<parse_error> errors;
  /// Some of them are in the user's files.
  bool parse_had_errors = false;
  /// The statements that are sites, each with its index among the pass's.
  llvm::DenseMap<const clang::Stmt*, size_t> site_statements;
  /// By the closing parenthesis of its call: a meeting's index among the pass's.
  llvm::DenseMap<clang::SourceLocation, size_t> meeting_index;
  /// The tokens that look like sites and that a finder has seen. cross_check() warns of the others.
  llvm::DenseSet<clang::SourceLocation> accounted;
  /// For answer_once(), by canonical declaration.
  llvm::DenseMap<const clang::FunctionDecl*, bool> always_fails, reads_last_error, polls, shifts_shared_variable;
  /// The functions that some `&f()` calls.
  llvm::DenseSet<const clang::FunctionDecl*> address_of_result_taken;
  origin_finder origins;
  local_pointer_finder local_pointers;
  loop_finder loops;
  product_finder products;
  /// These three are about the function that is being scanned.
  local_variables variables;
  range_finder ranges;
  float_order_finder float_order;
  /// The names that pass_facts::shared_variables has.
  llvm::DenseSet<clang::SourceLocation> listed_shared_variables;

private:
  /// By mark and id_tag().
  std::map<std::pair<clang::SourceLocation, std::string>, size_t> site_index_;
  llvm::DenseMap<const clang::Expr*, std::optional<bool>> constant_truths_;
};

/// Answers `question` for a function once. While it is being answered, as in a recursion, the answer is false.
bool answer_once(llvm::DenseMap<const clang::FunctionDecl*, bool>& memo, const clang::FunctionDecl& function,
                 llvm::function_ref<bool()> question);

#define CULPRIT_SITE_KIND(name, ...) void find_##name##_site(scan_context& context, const visit& at);
#include "culprit/detail/kinds.def"
#undef CULPRIT_SITE_KIND

/// Nothing if a call of the global function `callee` is not an assert.
std::optional<assert_form> assert_form_of(llvm::StringRef callee);
/// Whether `call` is an assert that fails whenever it runs, as `assert(false)` and CULPRIT_FAIL do.
bool is_failing_assert(const clang::CallExpr& call, const clang::ASTContext& ast);
bool is_trap(const clang::Stmt& statement, clang::ASTContext& ast);
/// Whether `statement` throws a standard exception that is built from a literal, and so calls nothing once it is rewritten.
bool is_constant_throw(const clang::Stmt& statement);

/// Whether the statement that runs after `at` reads the last error, or may do so out of sight. `mark` is the launch's token.
bool is_handled_next(scan_context& context, const visit& at, clang::SourceLocation mark);

/// Why other threads might wait for ever for a thread that left the kernel without running `statement`, or empty.
std::string hazard_of(scan_context& context, const clang::Stmt& statement);
/// Whether `function` is a hazard or a meeting. Those are recognised where they are called, and so not through a pointer.
bool must_be_called_by_name(const scan_context& context, const clang::FunctionDecl& function);
/// Whether `loop` may go on until another thread writes something.
bool is_wait_loop(scan_context& context, const clang::Stmt& loop);
/// The same for a loop that is made of a label in `block` and a later goto.
bool has_wait_by_goto(scan_context& context, const clang::CompoundStmt& block);

/// Leaves alone, with a reason, each site token that no finder accounted for. `functions` are the user's.
void cross_check(scan_context& context, llvm::ArrayRef<const clang::FunctionDecl*> functions);

/// Finds the sites, kernels and calls of `declarations`: the unit's top-level declarations and its instantiations.
void scan_declarations(scan_context& context, llvm::ArrayRef<const clang::Decl*> declarations);

} // namespace culprit::tool
