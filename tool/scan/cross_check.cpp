// Compares the tokens that the preprocessor produced with what the AST showed, so that no site goes missing quietly.
#include "tool/scan/context.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

namespace {

class function_ranges {
public:
  function_ranges(const SourceManager& sources, ArrayRef<const FunctionDecl*> functions) : sources_(sources) {
    // Outer functions come before their lambdas, which take over a part of their range.
    std::multimap<SourceLocation, const FunctionDecl*> ordered;
    for (const FunctionDecl* function : functions)
      if (function->getBody() && !function->isTemplateInstantiation())
        ordered.emplace(sources.getExpansionLoc(function->getBody()->getBeginLoc()), function);
    for (const auto& [begin, function] : ordered) {
      const SourceLocation end = sources.getExpansionRange(function->getBody()->getEndLoc()).getEnd();
      if (end.isInvalid() || end < begin) continue;
      const SourceLocation after = end.getLocWithOffset(1);
      starts_[after] = around(after);
      starts_[begin] = function;
    }
  }

  /// The innermost function whose body has `location`, or null.
  const FunctionDecl* around(SourceLocation location) const {
    const auto next = starts_.upper_bound(sources_.getExpansionLoc(location));
    return next == starts_.begin() ? nullptr : std::prev(next)->second;
  }

private:
  const SourceManager& sources_;
  std::map<SourceLocation, const FunctionDecl*> starts_;
};

/// The kind of site that a token would have been.
site_details details_for(StringRef spelling) {
  if (spelling == "<<<") return launch_facts{};
  if (spelling.starts_with("cuda")) return call_facts{};
  if (spelling == "throw") return throw_facts{};
  if (spelling == "enqueue_kernel") return enqueue_facts{};
  if (spelling.contains("trap")) return trap_facts{};
  return assert_facts{};
}

/// Whether a token that no finder saw deserves a warning. `function` is the one around it, or null.
bool matters(const scan_context& context, const site_details& details, const FunctionDecl* function) {
  if (std::holds_alternative<launch_facts>(details)) return true;
  // Such a name has other uses, as in decltype, so it is missed only where the parse went wrong.
  if (std::holds_alternative<call_facts>(details))
    return context.parse_had_errors && function && sides_of(function).host;
  if (context.facts.architecture == 0) return false;
  if (function) return sides_of(function).device;
  // A function that failed to parse has no range. Outside a body, `throw` is an exception specification.
  return context.parse_had_errors && !std::holds_alternative<throw_facts>(details);
}

} // namespace

void cross_check(scan_context& context, ArrayRef<const FunctionDecl*> functions) {
  const SourceManager& sources = context.ast.getSourceManager();
  const function_ranges ranges(sources, functions);
  const auto leave_alone = [&](SourceLocation location, const site_details& details, const std::string& reason) {
    const FunctionDecl* function = ranges.around(location);
    if (context.log.is_exempt(location) || !matters(context, details, function)) return;
    site_fact site;
    site.details = details;
    site.where = context.log.position_of(location);
    site.source_line = context.log.line_at(location);
    site.function = display_name(function);
    site.refusal = reason;
    context.facts.sites.push_back(std::move(site));
  };
  for (const site_token& token : context.log.site_tokens) {
    if (context.accounted.contains(token.location)) continue;
    leave_alone(token.location, details_for(token.spelling),
                token.spelling == "culprit_scan_kept_assert" ? "its condition does not compile under NDEBUG"
                                                             : "Clang could not parse the code around it");
  }
  for (const site_token& token : context.log.doubtful_tokens) {
    const bool is_launch = *sources.getCharacterData(token.location) == '<';
    leave_alone(token.location, is_launch ? site_details(launch_facts{}) : assert_facts{},
                "it is under a test of " + token.spelling +
                    ", which the compiler may answer otherwise than culprit's Clang");
  }
}

} // namespace culprit::tool
