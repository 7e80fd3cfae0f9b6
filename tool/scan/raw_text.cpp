#include "tool/scan/raw_text.h"

#include "clang/Basic/LangOptions.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "llvm/TargetParser/Triple.h"

namespace culprit::tool {
namespace {

using llvm::StringRef;
namespace tok = clang::tok;

struct raw_token {
  tok::TokenKind kind;
  unsigned offset;
  StringRef text;
  bool starts_line;

  unsigned end() const { return offset + text.size(); }
  bool is(StringRef spelling) const { return text == spelling; }
};

std::vector<raw_token> lex(StringRef text, bool keep_comments = false) {
  static const clang::LangOptions language = [] {
    clang::LangOptions options;
    std::vector<std::string> unused;
    clang::LangOptions::setLangDefaults(options, clang::Language::CUDA, llvm::Triple(), unused,
                                        clang::LangStandard::lang_gnucxx17);
    return options;
  }();
  const std::string terminated = text.str();
  const char* const start = terminated.c_str();
  clang::Lexer lexer(clang::SourceLocation(), language, start, start, start + terminated.size());
  lexer.SetCommentRetentionState(keep_comments);
  std::vector<raw_token> tokens;
  for (clang::Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof);) {
    const auto offset = static_cast<unsigned>(lexer.getBufferLocation() - start - token.getLength());
    tokens.push_back({token.getKind(), offset, text.substr(offset, token.getLength()), token.isAtStartOfLine()});
  }
  return tokens;
}

int depth_change(const raw_token& token) {
  if (token.kind == tok::l_paren || token.kind == tok::l_square || token.kind == tok::l_brace) return 1;
  return token.kind == tok::r_paren || token.kind == tok::r_square || token.kind == tok::r_brace ? -1 : 0;
}

/// The number of tokens from `first` on that together are exactly three of `angle`, or 0.
size_t chevron_length(const std::vector<raw_token>& tokens, size_t first, char angle) {
  size_t count = 0;
  for (size_t i = first; i < tokens.size() && tokens[i].text.find_first_not_of(angle) == StringRef::npos; ++i) {
    count += tokens[i].text.size();
    if (count >= 3) return count == 3 ? i - first + 1 : 0;
  }
  return 0;
}

void join_chevron(std::string& text, const std::vector<raw_token>& tokens, size_t first, size_t length) {
  const unsigned begin = tokens[first].offset, end = tokens[first + length - 1].end();
  const char angle = text[begin];
  if (StringRef(text).slice(begin, end).find_first_not_of(std::string{angle, ' ', '\t', '\r', '\n'}) != StringRef::npos)
    return;
  std::stable_partition(text.begin() + begin, text.begin() + end, [&](char c) { return c == angle; });
}

/// `open` is the first token after an opening chevron.
void patch_configuration(std::string& text, const std::vector<raw_token>& tokens, size_t open) {
  int depth = 0;
  bool in_braced_argument = false;
  for (size_t i = open; i < tokens.size() && depth >= 0; ++i) {
    if (depth == 0) {
      if (tokens[i].kind == tok::semi) return;
      if (const size_t length = chevron_length(tokens, i, '>')) return join_chevron(text, tokens, i, length);
      in_braced_argument = tokens[i].kind == tok::l_brace && (i == open || tokens[i - 1].kind == tok::comma);
      if (in_braced_argument) text[tokens[i].offset] = '(';
    }
    depth += depth_change(tokens[i]);
    if (depth == 0 && in_braced_argument) {
      const bool empty = tokens[i - 1].kind == tok::l_brace;
      if (empty) text[tokens[i - 1].offset] = '1';
      text[tokens[i].offset] = empty ? ' ' : ')';
    }
  }
}

void patch_special_registers(std::string& text, const std::vector<raw_token>& tokens, size_t keyword) {
  for (size_t i = keyword + 1; i < tokens.size() && tokens[i].kind != tok::colon && tokens[i].kind != tok::semi; ++i) {
    if (tokens[i].kind != tok::string_literal) continue;
    for (unsigned at = tokens[i].offset; at + 2 < tokens[i].end(); ++at) {
      if (text[at] != '%') continue;
      if (text[at + 1] == '%')
        ++at;
      else if (llvm::isAlpha(text[at + 1]) || text[at + 1] == '_')
        text[at] = '_';
    }
  }
}

/// `hash` starts a `#pragma`. In a macro's body it is an error to Clang, while nvcc reads it from the preprocessor's output.
/// Clang also drops the statement after an `unroll` that it does not like.
void patch_pragma(std::string& text, const std::vector<raw_token>& tokens, size_t hash) {
  const bool is_macro_body = hash >= 3 && tokens[hash - 2].is("define") && tokens[hash - 3].kind == tok::hash;
  const bool is_unroll = hash + 2 < tokens.size() && tokens[hash + 2].is("unroll");
  if (tokens[hash].starts_line || hash == 0 ? !is_unroll : !is_macro_body) return;
  for (size_t i = hash; i < tokens.size() && (i == hash || !tokens[i].starts_line); ++i)
    for (unsigned at = tokens[i].offset; at < tokens[i].end(); ++at)
      if (!StringRef(text).substr(at).ltrim("\\\r").starts_with("\n")) text[at] = ' ';
}

bool is_assembly_keyword(const raw_token& token) { return token.is("asm") || token.is("__asm__") || token.is("__asm"); }

} // namespace

void patch_dialect(std::string& text) {
  if (text.find_first_of("<#") == std::string::npos && text.find("asm") == std::string::npos) return;
  const std::string original = text;
  const std::vector<raw_token> tokens = lex(original);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (is_assembly_keyword(tokens[i])) patch_special_registers(text, tokens, i);
    if (i > 0 && tokens[i].is("pragma") && tokens[i - 1].kind == tok::hash) patch_pragma(text, tokens, i - 1);
    const size_t length = chevron_length(tokens, i, '<');
    if (!length) continue;
    if (i > 0 && tokens[i - 1].is("operator")) {
      // `operator<<<T>` is `operator<< <T>`, which Clang sees for itself.
      i += length - 1;
      continue;
    }
    join_chevron(text, tokens, i, length);
    i += length - 1;
    patch_configuration(text, tokens, i + 1);
  }
}

exempt_lines::exempt_lines(StringRef text) {
  if (!text.contains("culprit:")) return;
  const llvm::Regex marker("^/[/*]+[ \t]*culprit:[ \t]*(on|off)([^[:alnum:]_]|$)");
  unsigned line = 1, counted = 0;
  bool in_region = false;
  const std::vector<raw_token> tokens = lex(text, /*keep_comments=*/true);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const raw_token& token = tokens[i];
    llvm::SmallVector<StringRef> groups;
    if (token.kind != tok::comment || !marker.match(token.text, &groups)) continue;
    line += text.slice(counted, token.offset).count('\n');
    counted = token.offset;
    if (groups[1] == "on") {
      if (in_region) ranges_.back().second = line;
      in_region = false;
    } else if (!in_region) {
      in_region = token.starts_line && (i + 1 == tokens.size() || tokens[i + 1].starts_line);
      ranges_.emplace_back(line, in_region ? ~0U : line);
    }
  }
}

bool exempt_lines::contains(unsigned line) const {
  const auto range = llvm::partition_point(ranges_, [&](const auto& candidate) { return candidate.second < line; });
  return range != ranges_.end() && range->first <= line;
}

void find_architecture_use(StringRef text, architecture_use& use) {
  if (!text.contains("__CUDA_ARCH") && !text.contains("NV_IF_") && !text.contains("NV_DISPATCH_TARGET")) return;
  const std::vector<raw_token> tokens = lex(text);
  const auto spelled = [&](size_t i) { return i < tokens.size() ? tokens[i].text : StringRef(); };
  for (size_t i = 0; i < tokens.size(); ++i) {
    const StringRef name = tokens[i].text;
    if (name.starts_with("NV_PROVIDES_SM_") || name.starts_with("NV_IS_EXACTLY_SM_")) use.tells_all_apart = true;
    if (name.starts_with("NV_IF_") || name == "NV_DISPATCH_TARGET") use.tells_host_from_device = true;
    if (!name.starts_with("__CUDA_ARCH") || name == "__CUDA_ARCH_LIST__") continue;
    use.tells_host_from_device = true;
    const StringRef before = spelled(i - 1) == "(" ? spelled(i - 2) : spelled(i - 1);
    const bool only_tested = before == "defined" || before == "ifdef" || before == "ifndef";
    const bool compared = llvm::is_contained({"<", "<=", ">", ">=", "==", "!="}, spelled(i + 1));
    int threshold = 0;
    if (name == "__CUDA_ARCH__" && compared && !spelled(i + 2).getAsInteger(10, threshold))
      use.thresholds.insert(threshold);
    else if (name != "__CUDA_ARCH__" || !only_tested)
      use.tells_all_apart = true;
  }
}

std::vector<unsigned> find_site_tokens(StringRef text) {
  const std::vector<raw_token> tokens = lex(text);
  std::vector<unsigned> offsets;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const bool named = llvm::is_contained(
        {"assert", "__assert_fail", "__assertfail", "__trap", "__builtin_trap", "CULPRIT_ASSERT", "CULPRIT_FAIL"},
        tokens[i].text);
    const bool launch = chevron_length(tokens, i, '<') && !tokens[i - 1].is("operator");
    if (launch || (named && tokens[i + 1].kind == tok::l_paren)) offsets.push_back(tokens[i].offset);
  }
  return offsets;
}

std::vector<StringRef> identifiers_in(StringRef text) {
  std::vector<StringRef> names;
  for (const raw_token& token : lex(text))
    if (token.kind == tok::raw_identifier) names.push_back(token.text);
  return names;
}

std::vector<StringRef> possible_compiler_macros(StringRef text) {
  std::vector<StringRef> names;
  bool in_directive = false;
  for (const raw_token& token : lex(text)) {
    if (token.starts_line) in_directive = token.kind == tok::hash;
    if (token.kind == tok::raw_identifier && (in_directive || token.text.starts_with("__")))
      names.push_back(token.text);
  }
  return names;
}

std::vector<StringRef> condition_identifiers(StringRef text) {
  const std::vector<raw_token> tokens = lex(text);
  std::vector<StringRef> names;
  int depth = 0;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].kind != tok::hash || (i > 0 && !tokens[i].starts_line)) continue;
    const StringRef directive = tokens[i + 1].text;
    const bool opens = directive.starts_with("if");
    if (i > 0 && opens) ++depth;
    if (directive == "endif") --depth;
    if (depth > 0 || (!opens && !directive.starts_with("elif"))) continue;
    for (size_t k = i + 2; k < tokens.size() && !tokens[k].starts_line; ++k)
      if (tokens[k].kind == tok::raw_identifier) names.push_back(tokens[k].text);
  }
  return names;
}

std::optional<std::pair<std::string, std::string>> split_at_operator(StringRef expression, StringRef op) {
  std::string inner = tidy_expression(expression);
  std::vector<raw_token> tokens = lex(inner);
  if (tokens.size() > 2 && tokens.back().kind == tok::string_literal && tokens.end()[-2].kind == tok::ampamp)
    return split_at_operator(StringRef(inner).take_front(tokens.end()[-2].offset), op);
  const raw_token* found = nullptr;
  int depth = 0;
  for (const raw_token& token : tokens) {
    depth += depth_change(token);
    if (depth != 0 || !token.is(op)) continue;
    if (found) return std::nullopt;
    found = &token;
  }
  if (!found) return std::nullopt;
  return std::pair(tidy_expression(StringRef(inner).take_front(found->offset)),
                   tidy_expression(StringRef(inner).drop_front(found->end())));
}

std::string tidy_expression(StringRef text) {
  const std::vector<raw_token> all = lex(text);
  llvm::ArrayRef<raw_token> tokens = all;
  const auto is_wrapped = [&] {
    int depth = 0;
    return tokens.size() > 2 && tokens.front().kind == tok::l_paren &&
           llvm::all_of(tokens.drop_back(), [&](const raw_token& token) { return (depth += depth_change(token)) > 0; });
  };
  while (is_wrapped()) tokens = tokens.drop_front().drop_back();
  std::string tidy;
  for (const raw_token& token : tokens) {
    if (&token != tokens.begin() && (&token)[-1].end() != token.offset) tidy += ' ';
    tidy += token.text;
  }
  return tidy;
}

} // namespace culprit::tool
