// Questions about the AST that several finders ask.
#pragma once

#include "clang/AST/ExprCXX.h"

namespace culprit::tool {

/// A statement, and those that enclose it in its function, outermost first.
using statement_path = llvm::ArrayRef<const clang::Stmt*>;

/// Visits what is evaluated when `root` runs, parents first. The body of a lambda is another function's.
void walk(const clang::Stmt* root, llvm::function_ref<void(const clang::Stmt&, statement_path)> visit);

/// Whether `test` holds for anything that walk() visits.
bool any_in(const clang::Stmt* root, llvm::function_ref<bool(const clang::Stmt&)> test);

/// Whether `part` stands where any statement could.
bool is_whole_statement(const clang::Stmt& part, statement_path path);

/// Whether it is a `do { } while (0)`, which is no loop.
bool is_run_once(const clang::Stmt& statement, const clang::ASTContext& ast);

bool is_in_loop(statement_path path, const clang::ASTContext& ast);

/// Whether `statement` is a loop that does not count its way to an end: anything but a range-for, or a `for` that
/// steps a variable of its condition.
bool is_open_loop(const clang::Stmt& statement, const clang::ASTContext& ast);

/// Whether `part` can be skipped at run time, as in `if (c) part;`, so that the code after it is reachable anyway. Then hiding
/// from the compiler that `part` never returns cannot cause a warning of a missing return statement.
bool can_be_bypassed(const clang::Stmt& part, statement_path path, const clang::ASTContext& ast);

/// The parts of a function that run: its member initializers and its body.
llvm::SmallVector<const clang::Stmt*> code_of(const clang::FunctionDecl& function);

/// Null if an object of `type`, or an array's element, needs none.
const clang::CXXDestructorDecl* destructor_of(clang::QualType type);

/// The functions that `statement` itself calls, implicit constructors and destructors included. Where Clang could not
/// resolve a call, every candidate.
llvm::SmallVector<const clang::FunctionDecl*, 2> callees_of(const clang::Stmt& statement);

/// Empty for a statement that is neither a call nor a construction.
llvm::ArrayRef<const clang::Expr*> arguments_of(const clang::Stmt& statement);

/// Those of them that go to the parameters of `callee`: without the object of an operator that is a member.
llvm::ArrayRef<const clang::Expr*> arguments_for(const clang::Stmt& statement, const clang::FunctionDecl& callee);

/// Whether `named` is what a call calls. Any other mention of a function takes its address.
bool is_callee(const clang::DeclRefExpr& named, statement_path path);

/// Empty for an operator, a constructor and the like.
llvm::StringRef name_of(const clang::NamedDecl* declaration);

/// The token that names a called function of the global namespace, also where the call is still dependent.
struct callee_name {
  llvm::StringRef name;
  clang::SourceLocation location;
};
callee_name global_callee(const clang::CallExpr& call);

/// For reports: qualified, without template arguments.
std::string display_name(const clang::FunctionDecl* function);

struct execution_sides {
  bool host = true;
  /// It is marked for the device.
  bool device = false;
  /// It is constexpr, so a kernel may call it though it is not marked.
  bool perhaps_device = false;
};
/// Null stands for an initializer at namespace scope.
execution_sides sides_of(const clang::FunctionDecl* function);

/// The variable that an lvalue or a pointer expression is rooted in, or null.
const clang::VarDecl* root_variable(const clang::Expr* expression);

/// Whether `object` is a variable, a member of one, or a member of `this`. No address is computed for those.
bool is_named(const clang::Expr& object);

/// The operand of `i++`, `p += n` and the like, or null.
const clang::Expr* stepped_operand(const clang::Stmt& statement);

/// The same, or the left side of an `=`.
const clang::Expr* changed_operand(const clang::Stmt& statement);

/// Whether this use of a variable lets code change it other than by assigning to its name or stepping it.
bool escapes(const clang::Stmt* use, statement_path path);

const clang::StringLiteral* as_string_literal(const clang::Expr* expression);

/// The template of an asm statement.
std::string assembly_text(const clang::Stmt& statement);

} // namespace culprit::tool
