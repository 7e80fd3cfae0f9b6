#include "tool/scan/compiler_macros.h"

#include "tool/scan/raw_text.h"
#include "tool/support/probes.h"

#include "clang/Lex/MacroArgs.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringExtras.h"

namespace culprit::tool {

using namespace clang;

namespace {

constexpr StringRef host_prefix = "culprit_host_macro_";
/// What each query expands to. It is given its value just before that.
constexpr StringRef answer_macro = "culprit_host_answer";

/// The tests of features that are built into some preprocessor. `__has_include` depends only on the files.
constexpr StringRef queries[] = {"__has_attribute",         "__has_builtin",       "__has_c_attribute",
                                 "__has_constexpr_builtin", "__has_cpp_attribute", "__has_declspec_attribute",
                                 "__has_extension",         "__has_feature",       "__has_warning",
                                 "__is_identifier"};

/// Whether the command line defines or undefines `name`. Clang then has it as nvcc does.
bool is_on_command_line(const unit_request& request, StringRef name) {
  return llvm::any_of(request.parse_args, [&](StringRef argument) {
    return (argument.consume_front("-D") || argument.consume_front("-U")) &&
           argument.take_until([](char c) { return c == '=' || c == '('; }) == name;
  });
}

} // namespace

llvm::Expected<std::string> host_macro_definitions(std::vector<std::string> command) {
  // -dM leaves out what is built in.
  std::string source;
  for (const StringRef query : queries)
    source += ("#ifdef " + query + "\n#define " + host_prefix + query + "(...) " + answer_macro + "\n#endif\n").str();
  llvm::append_values(command, "-w", "-dM", "-");
  llvm::Expected<std::string> listing = ask_compiler(command, "", source);
  if (!listing) return listing.takeError();

  std::string text;
  for (StringRef line : llvm::split(*listing, '\n'))
    if (line.consume_front("#define "))
      text += ("#define " + (line.starts_with(host_prefix) ? "" : host_prefix) + line + "\n").str();
  return text;
}

compiler_macros::compiler_macros(const unit_request& request, std::vector<std::string> command,
                                 Preprocessor& preprocessor)
    : request_(request), command_(std::move(command)), preprocessor_(preprocessor) {}

void compiler_macros::read_file(StringRef text) {
  for (const StringRef name : possible_compiler_macros(text)) consider(*preprocessor_.getIdentifierInfo(name));
}

void compiler_macros::show_to_user(bool is_user) {
  if (std::exchange(is_showing_to_user_, is_user) == is_user) return;
  for (auto& [name, other] : swapped_) swap(*name, other);
}

void compiler_macros::note_include(FileEntryRef header) {
  if (!included_.insert(&header.getFileEntry()).second) return;
  for (const auto& [name, macro] : llvm::to_vector(premature_)) {
    if (!comes_with_included_header(*macro)) continue;
    if (is_showing_to_user_) define(*name, macro);
    swapped_.erase(name);
    premature_.erase(name);
  }
}

void compiler_macros::note_expansion(const IdentifierInfo& name, const MacroInfo& macro, const MacroArgs* arguments) {
  // A library's macro in a condition, such as __GNUC_PREREQ, must find the host compiler's.
  if (preprocessor_.isParsingIfOrElifDirective())
    for (const Token& token : macro.tokens())
      if (token.is(tok::identifier)) consider(*token.getIdentifierInfo());
  if (!arguments || macro.getNumTokens() != 1 || !macro.getReplacementToken(0).is(tok::identifier) ||
      macro.getReplacementToken(0).getIdentifierInfo()->getName() != answer_macro)
    return;
  std::string query = name.getName().str() + "(";
  for (const Token* token = arguments->getUnexpArgument(0); token->isNot(tok::eof); ++token)
    query += preprocessor_.getSpelling(*token);
  answer_query(query + ")");
}

/// Decides, once for each name, whether the user's files need another definition than Clang has.
void compiler_macros::consider(IdentifierInfo& name) {
  if (!considered_.insert(&name).second || name.getName().starts_with("CULPRIT_")) return;
  MacroInfo* const clangs = preprocessor_.getMacroInfo(&name);
  MacroInfo* const hosts =
      preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo((host_prefix + name.getName()).str()));
  if ((!clangs && !hosts) || is_on_command_line(request_, name.getName())) return;
  if (!clangs) {
    // Of the others, Clang has keywords or functions by the same names.
    const bool is_value = hosts->isObjectLike() && llvm::none_of(hosts->tokens(), [](const Token& token) {
                            return token.isOneOf(tok::kw___attribute, tok::kw_inline);
                          });
    if (!is_value && !llvm::is_contained(queries, name.getName())) return;
  } else if (clangs->isBuiltinMacro()) {
    if (!llvm::is_contained(queries, name.getName())) return;
  } else if (!is_predefined(*clangs)) {
    const bool is_from_prelude = preprocessor_.getSourceManager().isLoadedSourceLocation(clangs->getDefinitionLoc());
    if (hosts || !is_from_prelude || comes_with_included_header(*clangs)) return;
    premature_[&name] = clangs;
  }
  MacroInfo*& other = swapped_[&name] = hosts;
  if (is_showing_to_user_) swap(name, other);
  if (hosts)
    for (const Token& token : hosts->tokens())
      if (token.is(tok::identifier)) consider(*token.getIdentifierInfo());
}

bool compiler_macros::is_predefined(const MacroInfo& macro) const {
  const SourceManager& sources = preprocessor_.getSourceManager();
  return !sources.getFileEntryRefForID(sources.getFileID(macro.getDefinitionLoc()));
}

bool compiler_macros::comes_with_included_header(const MacroInfo& macro) const {
  const SourceManager& sources = preprocessor_.getSourceManager();
  for (SourceLocation at = macro.getDefinitionLoc(); at.isValid(); at = sources.getIncludeLoc(sources.getFileID(at)))
    if (included_.contains(sources.getFileEntryForID(sources.getFileID(at)))) return true;
  return false;
}

void compiler_macros::define(IdentifierInfo& name, MacroInfo* definition) {
  const SourceManager& sources = preprocessor_.getSourceManager();
  if (definition)
    preprocessor_.appendDefMacroDirective(&name, definition);
  else if (preprocessor_.getMacroInfo(&name))
    preprocessor_.appendMacroDirective(&name, new (preprocessor_.getPreprocessorAllocator()) UndefMacroDirective(
                                                  sources.getLocForStartOfFile(sources.getMainFileID())));
}

void compiler_macros::swap(IdentifierInfo& name, MacroInfo*& other) {
  define(name, std::exchange(other, preprocessor_.getMacroInfo(&name)));
}

void compiler_macros::answer_query(const std::string& query) {
  const auto [entry, is_new] = answers_.try_emplace(query, "0");
  if (is_new) {
    // The answer does not depend on the toolkit's headers, which take most of the time.
    word_list words(command_.begin(), llvm::find(command_, "-include"));
    llvm::append_values(words, "-w", "-P", "-");
    if (llvm::Expected<std::string> answer = ask_compiler(words, request_.cache_dir, query + "\n"))
      entry->second = StringRef(*answer).trim().take_while(llvm::isAlnum);
    else
      failure = toString(answer.takeError());
  }
  const SourceManager& sources = preprocessor_.getSourceManager();
  MacroInfo* const answer = preprocessor_.AllocateMacroInfo(sources.getLocForStartOfFile(sources.getMainFileID()));
  Token number;
  number.startToken();
  number.setKind(tok::numeric_constant);
  preprocessor_.CreateString(entry->second, number);
  answer->setTokens({number}, preprocessor_.getPreprocessorAllocator());
  define(*preprocessor_.getIdentifierInfo(answer_macro), answer);
}

} // namespace culprit::tool
