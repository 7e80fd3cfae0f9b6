// What the finders of one pass share, and the finders themselves.
#pragma once

#include "tool/scan/places.h"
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

  /// The site at `where`, which is made on the first visit. Null if it is exempt. The pointer lasts until the next call.
  site_fact* site_at(site_form form, const extent& where, const visit& at);

  llvm::Expected<anchor> anchor_of(clang::SourceRange tokens) {
    return find_anchor(tokens.getBegin(), tokens.getEnd(), log, preprocessor, facts);
  }
  /// As written where that is possible, and otherwise as Clang prints it.
  std::string text_of(const clang::Expr& expression) const;
  /// The name token of the macro whose body has the token at `location`.
  clang::SourceLocation macro_name_of(clang::SourceLocation location) const;

  const unit_request& request;
  clang::ASTContext& ast;
  clang::Preprocessor& preprocessor;
  preprocess_log& log;
  pass_facts& facts;
  /// Clang found errors in the user's files.
  bool parse_had_errors = false;
  /// The site tokens that the AST has accounted for.
  llvm::DenseSet<clang::SourceLocation> accounted;
  /// Memos, by canonical declaration.
  llvm::DenseMap<const clang::FunctionDecl*, bool> always_fails, reads_last_error, polls;
  /// The functions that some `&f()` calls.
  llvm::DenseSet<const clang::FunctionDecl*> address_of_result_taken;

private:
  std::map<std::pair<clang::SourceLocation, site_form>, size_t> site_index_;
};

/// Answers `question` for a function once. While it is being answered, as in a recursion, the answer is false.
bool remembered(llvm::DenseMap<const clang::FunctionDecl*, bool>& memo, const clang::FunctionDecl& function,
                llvm::function_ref<bool()> question);

void find_device_site(scan_context& context, const visit& at);
void find_throw_site(scan_context& context, const visit& at);
void find_bounds_site(scan_context& context, const visit& at);
void find_launch_site(scan_context& context, const visit& at);
void find_runtime_call(scan_context& context, const visit& at);

/// Adds to `site` what one instantiation of its condition compares. `text` is the condition as written.
void note_comparison(scan_context& context, site_fact& site, const clang::Expr& condition, llvm::StringRef text);

/// Whether the statement that runs after `at` reads the last error, or may do so out of sight. `mark` is the launch's token.
bool is_handled_next(scan_context& context, const visit& at, clang::SourceLocation mark);

/// Why other threads might wait for ever for one that left before `statement`, or empty.
std::string hazard_of(scan_context& context, const clang::Stmt& statement);
/// Whether `loop` may go on until another thread writes something.
bool is_wait_loop(scan_context& context, const clang::Stmt& loop);
/// The same for a loop that is made of a label in `block` and a later goto.
bool has_wait_by_goto(scan_context& context, const clang::CompoundStmt& block);

/// Leaves alone, with a reason, each site token that no finder accounted for. `functions` are the user's.
void cross_check(scan_context& context, llvm::ArrayRef<const clang::FunctionDecl*> functions);

/// Finds the sites, kernels and calls of `declarations`: the unit's top-level declarations and its instantiations.
void scan_declarations(scan_context& context, llvm::ArrayRef<const clang::Decl*> declarations);

} // namespace culprit::tool
