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

bool has_broken_part(const Stmt* code) {
  bool found = false;
  walk(code, [&](const Stmt& part, statement_path path) {
    found |= is_broken(part) && llvm::none_of(llvm::make_pointee_range(path), is_constant_throw);
  });
  return found;
}

} // namespace

void lost_code::note_declaration(const Decl& declaration) {
  const StringRef name = declaration.isInvalidDecl() ? name_of(dyn_cast<NamedDecl>(&declaration)) : "";
  if (!name.empty()) rejected_names_.insert(name);
}

ArrayRef<parse_error> lost_code::errors_in(SourceRange range) const {
  if (range.isInvalid()) return {};
  const CharSourceRange in_file = context_.ast.getSourceManager().getExpansionRange(range);
  const parse_error* first = llvm::partition_point(
      context_.errors, [&](const parse_error& error) { return error.location < in_file.getBegin(); });
  return ArrayRef(first, context_.errors.end()).take_while([&](const parse_error& error) {
    return error.location <= in_file.getEnd();
  });
}

std::optional<parse_error> lost_code::error_in(const FunctionDecl& function) const {
  if (context_.errors.empty() && !function.isInvalidDecl()) return std::nullopt;
  const FunctionDecl& written = text_of(function);
  const SourceManager& sources = context_.ast.getSourceManager();
  // Clang rejects the constructor of a standard exception in device code, but no code is lost with it.
  const auto is_in_constant_throw = [&](const parse_error& error) {
    return any_in(written.getBody(), [&](const Stmt& part) {
      return is_constant_throw(part) && sources.isPointWithin(error.token, part.getBeginLoc(), part.getEndLoc());
    });
  };
  for (const parse_error& error : errors_in(written.getSourceRange()))
    if (!is_in_constant_throw(error)) return error;
  const parse_error unexplained{written.getLocation(), "it depends on a declaration that Clang rejects"};
  if (function.isInvalidDecl() || llvm::any_of(code_of(function), has_broken_part)) return unexplained;
  if (rejected_names_.empty() || context_.log.file_of(written.getLocation()) < 0) return std::nullopt;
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
    const ArrayRef<parse_error> errors = errors_in(head);
    const auto has_head = [&](const FunctionDecl* function) {
      const SourceLocation name = sources.getExpansionLoc(function->getLocation());
      return function->hasBody() && head.getBegin() <= name && name <= head.getEnd();
    };
    if (!errors.empty() && llvm::none_of(functions, has_head)) return errors.front();
  }
  return std::nullopt;
}

} // namespace culprit::tool
