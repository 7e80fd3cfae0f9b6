#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/Lex/Lexer.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// The function as it is written: for an instantiation, its template.
const FunctionDecl& text_of(const FunctionDecl& function) {
  const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  const FunctionDecl& written = pattern ? *pattern : function;
  return written.getDefinition() ? *written.getDefinition() : written;
}

bool is_broken(const Stmt& statement) {
  if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
    return llvm::any_of(declarations->decls(), std::mem_fn(&Decl::isInvalidDecl));
  return isa<RecoveryExpr>(statement);
}

} // namespace

void lost_code::note_declaration(const Decl& declaration) {
  const StringRef name = declaration.isInvalidDecl() ? name_of(dyn_cast<NamedDecl>(&declaration)) : "";
  if (!name.empty()) rejected_names_.insert(name);
}

const parse_error* lost_code::first_error_in(SourceRange range) const {
  if (range.isInvalid()) return nullptr;
  const CharSourceRange in_file = context_.ast.getSourceManager().getExpansionRange(range);
  const parse_error* first = llvm::partition_point(
      context_.errors, [&](const parse_error& error) { return error.location < in_file.getBegin(); });
  return first != context_.errors.end() && first->location <= in_file.getEnd() ? first : nullptr;
}

std::optional<parse_error> lost_code::error_in(const FunctionDecl& function) const {
  if (context_.errors.empty() && !function.isInvalidDecl()) return std::nullopt;
  const FunctionDecl& written = text_of(function);
  if (const parse_error* error = first_error_in(written.getSourceRange())) return *error;
  const parse_error unexplained{written.getLocation(), "it depends on a declaration that Clang rejects"};
  if (function.isInvalidDecl() ||
      llvm::any_of(code_of(function), [](const Stmt* code) { return any_in(code, is_broken); }))
    return unexplained;
  if (rejected_names_.empty() || context_.log.file_of(written.getLocation()) < 0) return std::nullopt;
  const SourceManager& sources = context_.ast.getSourceManager();
  const StringRef text =
      Lexer::getSourceText(sources.getExpansionRange(written.getSourceRange()), sources, context_.ast.getLangOpts());
  const auto is_rejected = [&](StringRef name) { return rejected_names_.contains(name); };
  return llvm::any_of(identifiers_in(text), is_rejected) ? std::optional(unexplained) : std::nullopt;
}

void lost_code::add_names_if_lost(const FunctionDecl& function, llvm::StringSet<>& names) const {
  if (!error_in(function)) return;
  // A launch that Clang has resolved has asked for its instantiation.
  llvm::DenseSet<SourceLocation> resolved;
  walk(function.getBody(), [&](const Stmt& statement, statement_path) {
    const auto* launch = dyn_cast<CUDAKernelCallExpr>(&statement);
    if (launch && (launch->getDirectCallee() || function.isDependentContext()))
      resolved.insert(launch->getConfig()->getBeginLoc());
  });
  const SourceManager& sources = context_.ast.getSourceManager();
  const CharSourceRange range = sources.getExpansionRange(text_of(function).getSourceRange());
  for (const auto& [chevrons, kernel] : context_.log.launched_names) {
    const SourceLocation at = sources.getExpansionLoc(chevrons);
    if (range.getBegin() <= at && at <= range.getEnd() && !resolved.contains(chevrons)) names.insert(kernel);
  }
}

std::optional<parse_error> lost_code::lost_kernel(ArrayRef<const FunctionDecl*> functions) const {
  const SourceManager& sources = context_.ast.getSourceManager();
  for (const SourceRange head : context_.log.kernel_heads) {
    const parse_error* error = first_error_in(head);
    const auto has_head = [&](const FunctionDecl* function) {
      const SourceLocation name = sources.getExpansionLoc(function->getLocation());
      return function->hasBody() && head.getBegin() <= name && name <= head.getEnd();
    };
    if (error && llvm::none_of(functions, has_head)) return *error;
  }
  return std::nullopt;
}

} // namespace culprit::tool
