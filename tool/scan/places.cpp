#include "tool/scan/places.h"

#include "clang/Lex/Preprocessor.h"

namespace culprit::tool {
namespace {

using namespace clang;

llvm::Error refuse(const Twine& reason) { return llvm::createStringError(reason); }

llvm::Error refuse_split() { return refuse("it begins in one macro or argument and ends in another"); }

/// The parse has its own definitions of `assert`, CULPRIT_ASSERT and CULPRIT_FAIL, which must never be cloned. For one of those,
/// this is the real macro for a clone to use, which takes the condition's original text as a first argument; or empty if the
/// host does not use that text. For any other macro it is nothing.
std::optional<StringRef> stand_in_for(const expansion& use) {
  for (const Token& token : use.macro->tokens()) {
    const StringRef name = token.is(tok::identifier) ? token.getIdentifierInfo()->getName() : "";
    if (name == "culprit_scan_assert") return "CULPRIT_ASSERT_SPELLED";
    if (name == "culprit_scan_check") return "CULPRIT_CHECK_SPELLED";
    if (name.starts_with("culprit_scan_")) return "";
  }
  return std::nullopt;
}

/// A token in the expansion of a macro.
struct expanded_token {
  expansion* use = nullptr;
  /// The token of the macro's body that it came from: itself, or the parameter.
  SourceLocation in_body;
  unsigned index = 0;
  bool is_argument = false;
  /// It is the first or last token that came from `in_body`, whichever end was asked for.
  bool at_edge = true;
};

class mapper {
public:
  mapper(preprocess_log& log, Preprocessor& preprocessor, pass_facts& facts)
      : log_(log), preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), facts_(facts) {}

  llvm::Expected<anchor> find(SourceLocation first, SourceLocation last, unsigned depth) {
    anchor result;
    for (; depth < max_macro_depth; ++depth) {
      first = skip_made_up(first, /*is_last=*/false);
      last = skip_made_up(last, /*is_last=*/true);
      if (first.isFileID() && last.isFileID()) return in_file(first, last, std::move(result));

      const expanded_token begin = describe(first, false), end = describe(last, true);
      if ((first.isMacroID() && !begin.use) || (last.isMacroID() && !end.use))
        return refuse("it comes from a macro expansion that cannot be traced");
      if (begin.use != end.use) {
        // Step out of the expansion that began later, which cannot enclose the other.
        const bool lift_first = !end.use || (begin.use && end.in_body < begin.in_body);
        const expanded_token& inner = lift_first ? begin : end;
        if (!inner.at_edge || inner.index != (lift_first ? 0 : inner.use->macro->getNumTokens() - 1))
          return refuse_split();
        const CharSourceRange invocation = sources_.getImmediateExpansionRange(inner.in_body);
        (lift_first ? first : last) = lift_first ? invocation.getBegin() : invocation.getEnd();
        continue;
      }

      const bool in_one_argument = begin.is_argument && end.is_argument && begin.index == end.index;
      const std::optional<StringRef> stand_in = stand_in_for(*begin.use);
      if (stand_in && !begin.is_argument && first == last) {
        first = last = sources_.getImmediateExpansionRange(first).getBegin();
        continue;
      }
      const bool fits_body = begin.at_edge && end.at_edge && !follows_paste(begin) && !stand_in;
      if (fits_body && !(in_one_argument && is_used_once(begin))) {
        llvm::Expected<std::string> use = add_use(begin, depth);
        if (!use) return use.takeError();
        const anchor& name = facts_.uses.at(*use).name_anchor;
        result.where = {name.where.file, *use, begin.index, end.index + 1};
        result.shared_arguments += name.shared_arguments;
        return result;
      }
      if (!in_one_argument) return refuse_split();
      if (!stand_in && is_repeated(begin)) ++result.shared_arguments;
      if (is_spelled_elsewhere(begin) && stand_in != "") {
        llvm::Expected<std::string> use = add_use(begin, depth);
        if (!use) return use.takeError();
        result.passages.push_back({*use, begin.index});
      }
      first = sources_.getImmediateSpellingLoc(first);
      last = sources_.getImmediateSpellingLoc(last);
    }
    return refuse("it is nested in more than " + Twine(max_macro_depth) + " macros, which is the limit");
  }

private:
  unsigned length_of(SourceLocation token) const {
    return Lexer::MeasureTokenLength(sources_.getSpellingLoc(token), sources_, preprocessor_.getLangOpts());
  }

  /// A pasted or stringified token, or `__LINE__`, stands for the tokens that made it.
  SourceLocation skip_made_up(SourceLocation location, bool is_last) const {
    while (location.isMacroID() && !sources_.isMacroArgExpansion(location) &&
           sources_.isWrittenInScratchSpace(sources_.getSpellingLoc(location))) {
      const CharSourceRange made_from = sources_.getImmediateExpansionRange(location);
      location = is_last ? made_from.getEnd() : made_from.getBegin();
    }
    return location;
  }

  expanded_token describe(SourceLocation location, bool is_last) const {
    expanded_token token;
    if (location.isFileID()) return token;
    token.is_argument = sources_.isMacroArgExpansion(location);
    token.in_body = token.is_argument ? sources_.getImmediateExpansionRange(location).getBegin() : location;
    std::tie(token.use, token.index) = log_.body_token_at(token.in_body);
    if (token.is_argument)
      token.at_edge = is_last ? sources_.isAtEndOfImmediateMacroExpansion(
                                    location.getLocWithOffset(static_cast<int>(length_of(location))))
                              : sources_.isAtStartOfImmediateMacroExpansion(location);
    return token;
  }

  llvm::Expected<anchor> in_file(SourceLocation first, SourceLocation last, anchor result) const {
    const int file = log_.file_of(first);
    if (file < 0) return refuse("it is in a library header");
    if (sources_.getFileID(first) != sources_.getFileID(last)) return refuse("it begins and ends in different files");
    result.where = {file, "", sources_.getFileOffset(first), sources_.getFileOffset(last) + length_of(last)};
    if (result.where.begin >= result.where.end) return refuse_split();
    return result;
  }

  static bool follows_paste(const expanded_token& token) {
    return token.index > 0 && token.use->macro->getReplacementToken(token.index - 1).is(tok::hashhash);
  }

  /// Whether the parameter at `index` is turned into a string or pasted, by this macro or by one that it is passed to.
  static bool is_spelled(const expansion& use, unsigned index) {
    return preprocess_log::spelling_matters(*use.macro, index) || use.spelled_tokens.contains(index);
  }

  /// The other tokens of the body that name the same parameter.
  static SmallVector<unsigned> other_copies(const expanded_token& token) {
    const ArrayRef<Token> body = token.use->macro->tokens();
    SmallVector<unsigned> copies;
    for (unsigned i = 0; i < body.size(); ++i)
      if (i != token.index && body[i].getIdentifierInfo() == body[token.index].getIdentifierInfo()) copies.push_back(i);
    return copies;
  }

  /// Whether the parameter occurs only once, so that editing the argument changes nothing else.
  static bool is_used_once(const expanded_token& token) { return other_copies(token).empty(); }

  static bool is_spelled_elsewhere(const expanded_token& token) {
    return llvm::any_of(other_copies(token), [&](unsigned index) { return is_spelled(*token.use, index); });
  }

  /// A copy whose spelling matters is given the argument as it was, so it does not count.
  static bool is_repeated(const expanded_token& token) {
    return llvm::any_of(other_copies(token), [&](unsigned index) { return !is_spelled(*token.use, index); });
  }

  /// In its own expansion a macro's name is not expanded again, but in a clone's it would be.
  bool names_enclosing_macro(const macro_use& use) const {
    for (const macro_use* outer = &use;; outer = &facts_.uses.at(outer->name_anchor.where.use)) {
      const auto names_it = [&](const macro_token& token) { return token.text == outer->name && token.parameter < 0; };
      if (llvm::any_of(use.body, names_it)) return true;
      if (outer->name_anchor.where.use.empty()) return false;
    }
  }

  llvm::Expected<std::string> add_use(const expanded_token& token, unsigned depth) {
    const expansion& source = *token.use;
    const SourceLocation name = sources_.getImmediateExpansionRange(token.in_body).getBegin();
    if (*source.ambiguous) {
      log_.split_inclusions(name);
      return refuse("the macro " + source.name + " is defined differently each time that this file is included");
    }
    llvm::Expected<anchor> name_anchor = find(name, name, depth + 1);
    if (!name_anchor) return name_anchor.takeError();
    std::string key = name_anchor->where.key() + "/" + source.name;
    if (facts_.uses.contains(key)) return key;

    const MacroInfo& macro = *source.macro;
    macro_use use{source.name, std::move(*name_anchor), macro.isFunctionLike(), macro.isVariadic(), {}, {}};
    const SourceLocation last = sources_.getImmediateExpansionRange(token.in_body).getEnd();
    if (name.isFileID() && last.isFileID()) use.end = sources_.getFileOffset(last) + length_of(last);
    if (const std::optional<StringRef> stand_in = stand_in_for(source)) {
      use.variadic = true;
      use.parameters = {"__VA_ARGS__"};
      use.body = {{(*stand_in + "(" + source.quoted[0] + ", __VA_ARGS__)").str(), false, -1, std::nullopt, false}};
      use.is_complete = true;
      facts_.uses.emplace(key, std::move(use));
      return key;
    }
    use.from_library = sources_.isInSystemHeader(macro.getDefinitionLoc());
    for (const IdentifierInfo* parameter : macro.params()) use.parameters.push_back(parameter->getName().str());
    for (unsigned i = 0; i < macro.getNumTokens(); ++i) {
      const Token& original = macro.getReplacementToken(i);
      macro_token& copy = use.body.emplace_back();
      copy.text = log_.spelling_of(original, preprocessor_);
      copy.space_before = original.hasLeadingSpace();
      copy.parameter = macro.getParameterNum(original.getIdentifierInfo());
      if (copy.parameter < 0 || !is_spelled(source, i)) continue;
      copy.quoted = i > 0 && macro.getReplacementToken(i - 1).is(tok::hash);
      copy.frozen = (copy.quoted ? source.quoted : source.arguments)[copy.parameter];
    }
    if (names_enclosing_macro(use)) return refuse("the macro " + source.name + " refers to itself");
    facts_.uses.emplace(key, std::move(use));
    return key;
  }

  preprocess_log& log_;
  Preprocessor& preprocessor_;
  const SourceManager& sources_;
  pass_facts& facts_;
};

} // namespace

llvm::Expected<anchor> find_anchor(SourceLocation first, SourceLocation last, preprocess_log& log,
                                   Preprocessor& preprocessor, pass_facts& facts) {
  if (first.isInvalid() || last.isInvalid()) return refuse("it has no location");
  return mapper(log, preprocessor, facts).find(first, last, 0);
}

} // namespace culprit::tool
