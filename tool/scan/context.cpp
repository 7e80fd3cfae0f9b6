#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"
#include "clang/Lex/Preprocessor.h"

namespace culprit::tool {

using namespace clang;

site_fact* scan_context::site_at(site_details details, const extent& where, const visit& at) {
  accounted.insert(where.mark);
  if (log.is_exempt(where.mark) || log.is_exempt(where.whole.getBegin()) || log.is_exempt(where.whole.getEnd()))
    return nullptr;
  const auto [entry, is_new] = site_index_.try_emplace({where.mark, id_tag(details)}, facts.sites.size());
  if (is_new) {
    site_fact site;
    site.details = std::move(details);
    // A kernel's name in a macro's argument can come after the macro's name, which is where its chevrons are reported.
    const SourceManager& sources = ast.getSourceManager();
    const SourceLocation first = std::min(sources.getFileLoc(where.whole.getBegin()), sources.getFileLoc(where.mark));
    site.where = log.position_of(first);
    site.function = display_name(at.function);
    const bool in_library = log.file_of(where.mark) < 0;
    site.only_if_reached = !at.sides.device || in_library;
    site.in_constexpr = at.function && at.function->isConstexpr();
    site.source_line = log.line_at(first);
    if (in_library)
      site.refusal = "it is in a library header";
    else if (llvm::Expected<anchor> found = anchor_of(where.edited))
      site.at = std::move(*found);
    else
      site.refusal = toString(found.takeError());
    facts.sites.push_back(std::move(site));
  }
  site_statements[&at.statement] = entry->second;
  site_fact& site = facts.sites[entry->second];
  if (site.functions.empty() || site.functions.back() != at.node) site.functions.push_back(at.node);
  if (is_in_loop(at.path, ast)) site.is_frequent = true;
  return &site;
}

std::string scan_context::text_of(const Expr& expression) const {
  const SourceManager& sources = ast.getSourceManager();
  const CharSourceRange range =
      Lexer::makeFileCharRange(CharSourceRange::getTokenRange(expression.getSourceRange()), sources, ast.getLangOpts());
  if (range.isValid()) return tidy_expression(Lexer::getSourceText(range, sources, ast.getLangOpts()));
  std::string printed;
  llvm::raw_string_ostream out(printed);
  PrintingPolicy policy = ast.getPrintingPolicy();
  policy.SuppressImplicitBase = true;
  expression.printPretty(out, nullptr, policy);
  return tidy_expression(printed);
}

std::string scan_context::line_of(SourceLocation location) const {
  const position where = log.position_of(location);
  return where.file + ":" + std::to_string(where.line);
}

std::optional<bool> scan_context::constant_truth(const Expr& condition) {
  const auto [entry, is_new] = constant_truths_.try_emplace(&condition);
  if (bool holds = false; is_new && !condition.isValueDependent() && condition.EvaluateAsBooleanCondition(holds, ast))
    entry->second = holds;
  return entry->second;
}

bool scan_context::is_standard_or_builtin(const FunctionDecl& function) const {
  return function.getBuiltinID() || log.is_standard(function.getLocation());
}

SourceLocation scan_context::macro_name_of(SourceLocation location) const {
  const SourceManager& sources = ast.getSourceManager();
  while (sources.isMacroArgExpansion(location)) location = sources.getImmediateSpellingLoc(location);
  return location.isMacroID() ? sources.getImmediateExpansionRange(location).getBegin() : location;
}

bool answer_once(llvm::DenseMap<const FunctionDecl*, bool>& memo, const FunctionDecl& function,
                 llvm::function_ref<bool()> question) {
  const auto [entry, is_new] = memo.try_emplace(function.getCanonicalDecl(), false);
  if (!is_new) return entry->second;
  const bool answer = question();
  return memo[function.getCanonicalDecl()] = answer;
}

} // namespace culprit::tool
