#include "tool/scan/preprocess_log.h"

#include "tool/scan/arguments.h"
#include "tool/scan/call_roles.h"
#include "tool/scan/compiler_macros.h"
#include "tool/scan/prelude.h"
#include "tool/support/excludes.h"
#include "tool/support/files.h"

#include "clang/Lex/MacroArgs.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {

using namespace clang;
namespace path = llvm::sys::path;

namespace {

bool is_site_name(StringRef name) {
  if (name.starts_with("culprit_scan_")) return name != "culprit_scan_no_assert";
  // Of the runtime's calls, only the loss of a launch or a synchronise is worth a warning.
  if (name.starts_with("cuda")) return name.ends_with("Synchronize") || role_of_source_name(name) == call_role::launch;
  return llvm::is_contained({"__assert_fail", "__assertfail", "__trap", "__builtin_trap", "enqueue_kernel"}, name);
}

/// Whether `name` is a test of features, such as `__has_builtin`, that another release of Clang may answer otherwise.
bool is_compiler_query(StringRef name) {
  return name.starts_with("__cpp_") || (name.starts_with("__has_") && !name.starts_with("__has_include"));
}

} // namespace

class log_callbacks : public PPCallbacks {
public:
  log_callbacks(preprocess_log& log, Preprocessor& preprocessor)
      : log_(log), preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()) {
    if (log.request_.language == dialect::nvcc)
      macros_.emplace(log.request_, host_preprocessor(log.request_, log.facts_.architecture), preprocessor);
  }

  void FileChanged(SourceLocation location, FileChangeReason reason, SrcMgr::CharacteristicKind kind,
                   FileID /*previous*/) override {
    const FileID file = sources_.getFileID(sources_.getExpansionLoc(location));
    if (reason == EnterFile && kind == SrcMgr::C_User) enter_user_file(file);
    if (reason == SystemHeaderPragma) log_.user_files_.erase(file);
    switch_sides(log_.user_file_of(file) != nullptr);
  }

  void InclusionDirective(SourceLocation hash, const Token& keyword, StringRef name, bool angled, CharSourceRange range,
                          OptionalFileEntryRef file, StringRef search_path, StringRef, const Module*, bool,
                          SrcMgr::CharacteristicKind kind) override {
    if (!file) return;
    if (macros_) macros_->note_include(*file);
    const bool is_next = keyword.getIdentifierInfo()->getName() == "include_next";
    const unsigned next_suffix = is_next ? sources_.getFileOffset(keyword.getLocation()) + strlen("include") : 0;
    record_include(hash, sources_.getExpansionRange(range), name, angled, next_suffix, *file, search_path, kind);
  }

  void HasInclude(SourceLocation location, StringRef name, bool angled, OptionalFileEntryRef file,
                  SrcMgr::CharacteristicKind) override {
    if (!file || angled || location.isMacroID() || !is_beside(location, name, *file)) return;
    // As a library header, so that the copy asks about the original by its full path.
    record_include(location, CharSourceRange::getTokenRange(location), name, angled, 0, *file, "", SrcMgr::C_System);
  }

  void MacroExpands(const Token& name, const MacroDefinition& definition, SourceRange,
                    const MacroArgs* arguments) override {
    const MacroInfo* macro = definition.getMacroInfo();
    const int file = log_.file_of(name.getLocation());
    if (file < 0 || !macro || macro->isBuiltinMacro()) return;
    if (macros_) macros_->note_expansion(*name.getIdentifierInfo(), *macro, arguments);
    if (macros_) log_.failure = macros_->failure;
    expansion& use = log_.expansions_[name.getLocation()];
    use.name = name.getIdentifierInfo()->getName();
    use.macro = macro;
    const unsigned offset = sources_.getDecomposedExpansionLoc(name.getLocation()).second;
    auto [first, added] = definitions_.try_emplace({file, offset, name.getIdentifierInfo()}, macro, nullptr);
    if (added) first->second.second = std::make_shared<bool>(false);
    if (first->second.first != macro && !macro->isIdenticalTo(*first->second.first, preprocessor_, false))
      *first->second.second = true;
    use.ambiguous = first->second.second;
    if (arguments) record_arguments(use, *arguments);
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation) override {
    if (log_.file_of(range.getBegin()) < 0) return;
    const StringRef text =
        Lexer::getSourceText(CharSourceRange::getCharRange(range), sources_, preprocessor_.getLangOpts());
    const std::vector<unsigned> sites = find_site_tokens(text);
    if (sites.empty() && !text.contains("define") && !text.contains("include")) return;
    // A skipped `#else` depends on the condition of its `#if`.
    const StringRef opening = Lexer::getSourceText(CharSourceRange::getCharRange(last_opening_, range.getBegin()),
                                                   sources_, preprocessor_.getLangOpts());
    std::vector<StringRef> names = condition_identifiers(text);
    llvm::append_range(names, condition_identifiers(opening.take_until([](char c) { return c == '\n'; })));
    for (const StringRef name : names) {
      if (name.contains("DEVICE_COMPILE") || name.contains("COMPILE_PHASE")) log_.facts_.needs_host_pass = true;
      const MacroInfo* macro = preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(name));
      if (!sites.empty() && macro && sources_.isInSystemHeader(macro->getDefinitionLoc()))
        log_.facts_.needs_host_pass = true;
      if (macros_ || !is_compiler_query(name)) continue;
      for (const unsigned offset : sites)
        log_.doubtful_tokens.push_back({range.getBegin().getLocWithOffset(static_cast<int>(offset)), name.str()});
      break;
    }
  }

  void If(SourceLocation location, SourceRange, ConditionValueKind) override { open_conditional(location); }
  void Ifdef(SourceLocation location, const Token&, const MacroDefinition&) override { open_conditional(location); }
  void Ifndef(SourceLocation location, const Token&, const MacroDefinition&) override { open_conditional(location); }
  void Else(SourceLocation, SourceLocation opening) override { open_conditional(opening); }
  void Elif(SourceLocation, SourceRange, ConditionValueKind, SourceLocation opening) override {
    open_conditional(opening);
  }

  /// The parse runs without OpenMP. All that matters is which statements are regions.
  void PragmaDirective(SourceLocation location, PragmaIntroducerKind) override {
    const auto* lexer = static_cast<const Lexer*>(preprocessor_.getCurrentLexer());
    if (!lexer || log_.file_of(location) < 0 || !llvm::is_contained(log_.request_.parse_args, "-fopenmp")) return;
    StringRef text = lexer->getBuffer().drop_front(lexer->getBufferLocation() - lexer->getBuffer().data()).ltrim();
    if (!text.consume_front("omp")) return;
    const StringRef directive = text.ltrim().take_while(llvm::isAlpha);
    after_parallel_pragma_ = !llvm::is_contained(
        {"barrier", "flush", "taskwait", "taskyield", "threadprivate", "declare", "end", "cancel"}, directive);
  }

  void watch(const Token& token) {
    if (token.isAnnotation()) return;
    watch_kernel_head(token);
    watch_launched_names(token);
    if (std::exchange(after_parallel_pragma_, false)) log_.parallel_statements.insert(token.getLocation());
    const bool named = token.is(tok::identifier) && is_site_name(token.getIdentifierInfo()->getName());
    if (!named && !token.isOneOf(tok::lesslessless, tok::kw_throw, tok::kw_operator)) return;
    if (token.is(tok::kw_operator)) {
      operator_token_ = preprocessor_.getTokenCount();
    } else if (operator_token_ + 1 != preprocessor_.getTokenCount() && log_.file_of(token.getLocation()) >= 0) {
      log_.site_tokens.push_back({token.getLocation(), preprocessor_.getSpelling(token)});
    }
  }

private:
  /// `location` is the directive's name.
  void open_conditional(SourceLocation location) {
    const auto [file, offset] = sources_.getDecomposedLoc(location);
    const size_t hash = sources_.getBufferData(file).rfind('#', offset);
    last_opening_ = sources_.getComposedLoc(file, hash == StringRef::npos ? offset : hash);
  }

  std::string real_path_of(FileEntryRef file) const {
    SmallString<256> real;
    if (sources_.getFileManager().getVirtualFileSystem().getRealPath(file.getName(), real)) return file.getName().str();
    return real.str().str();
  }

  /// `included_at` is in the `#include` that names the file, if there is one.
  int intern(FileEntryRef file, StringRef spelling, SourceLocation included_at) {
    file_table& table = log_.table_;
    const std::string path = real_path_of(file);
    std::string key = path;
    if (const int includer = log_.file_of(included_at); includer >= 0 && table.split.contains(path))
      key += "\n" + std::to_string(includer) + ":" + std::to_string(sources_.getExpansionLineNumber(included_at));
    const auto [entry, added] = table.index.try_emplace(key, static_cast<int>(table.files.size()));
    if (added) {
      // Not Clang's buffer, which is patched.
      const auto buffer = llvm::MemoryBuffer::getFile(path);
      const auto is_same = [&](const source_file& other) { return other.real_path == path; };
      const auto inclusion = static_cast<unsigned>(key == path ? 0 : llvm::count_if(table.files, is_same));
      table.files.push_back({path, spelling.str(), buffer ? (*buffer)->getBuffer().str() : "", !buffer, inclusion});
    }
    return entry->second;
  }

  void enter_user_file(FileID id) {
    const OptionalFileEntryRef entry = sources_.getFileEntryRefForID(id);
    if (!entry || entry->getName().starts_with(virtual_root)) return;
    const int index = intern(*entry, entry->getName(), sources_.getIncludeLoc(id));
    const source_file& file = log_.table_.files[index];
    if (macros_) macros_->read_file(file.contents);
    const bool excluded = llvm::any_of(log_.excludes_, [&](const llvm::GlobPattern& pattern) {
      return excludes_file(pattern, file.spelling, file.real_path);
    });
    log_.user_files_.try_emplace(id, preprocess_log::user_file{index, exempt_lines(file.contents), excluded});
  }

  bool is_beside(SourceLocation includer, StringRef name, FileEntryRef file) const {
    const OptionalFileEntryRef from = sources_.getFileEntryRefForID(sources_.getFileID(includer));
    if (!from || path::is_absolute(name)) return false;
    SmallString<256> candidate = path::parent_path(from->getName());
    path::append(candidate, name);
    const OptionalFileEntryRef found = sources_.getFileManager().getOptionalFileRef(candidate);
    return found && *found == file;
  }

  void record_include(SourceLocation at, CharSourceRange range, StringRef name, bool angled, unsigned next_suffix,
                      FileEntryRef file, StringRef search_path, SrcMgr::CharacteristicKind kind) {
    const int from = log_.file_of(at);
    if (from < 0 && kind != SrcMgr::C_User) return;
    const bool beside = !angled && !next_suffix && is_beside(at, name, file);
    int to = -1;
    if (kind == SrcMgr::C_User && !file.getName().starts_with(virtual_root)) {
      // GCC's spelling: the includer's folder or the search path, as they were given, and then the name.
      std::string folder = search_path.empty() || path::is_absolute(name) ? "" : search_path.rtrim('/').str() + "/";
      if (beside && from >= 0) {
        const std::string& includer = log_.table_.files[from].spelling;
        folder = includer.substr(0, includer.rfind('/') + 1);
      }
      to = intern(file, folder + name.str(), range.getBegin());
    }
    if (from < 0) {
      if (to >= 0) log_.table_.files[to].pinned = true;
      return;
    }
    range = Lexer::getAsCharRange(range, sources_, preprocessor_.getLangOpts());
    log_.table_.includes.insert({from, sources_.getFileOffset(range.getBegin()), sources_.getFileOffset(range.getEnd()),
                                 to, real_path_of(file), beside || next_suffix, next_suffix});
  }

  void record_arguments(expansion& use, const MacroArgs& arguments) {
    const MacroInfo& macro = *use.macro;
    use.arguments.assign(macro.getNumParams(), "");
    use.quoted.assign(macro.getNumParams(), "\"\"");
    std::vector<bool> spelled(macro.getNumParams());
    for (unsigned i = 0; i < macro.getNumTokens(); ++i) {
      const int parameter = macro.getParameterNum(macro.getReplacementToken(i).getIdentifierInfo());
      if (parameter >= 0 && preprocess_log::spelling_matters(macro, i)) spelled[parameter] = true;
    }
    for (unsigned i = 0; i < macro.getNumParams() && i < arguments.getNumMacroArguments(); ++i) {
      std::string &text = use.arguments[i], quoted;
      for (const Token* token = arguments.getUnexpArgument(i); token->isNot(tok::eof); ++token) {
        const std::string spelling = log_.spelling_of(*token, preprocessor_);
        const bool gap = !text.empty() && (token->hasLeadingSpace() || token->isAtStartOfLine());
        text += (gap ? " " : "") + spelling;
        quoted += (gap ? " " : "") + (token->isLiteral() ? Lexer::Stringify(spelling) : spelling);
        if (spelled[i]) mark_spelled(token->getLocation());
      }
      use.quoted[i] = '"' + quoted + '"';
    }
  }

  /// Marks each parameter that the token at `location` came through.
  void mark_spelled(SourceLocation location) {
    while (location.isMacroID()) {
      const SourceLocation outer = sources_.getImmediateExpansionRange(location).getBegin();
      const bool is_argument = sources_.isMacroArgExpansion(location);
      if (is_argument)
        if (const auto [use, index] = log_.body_token_at(outer); use) use->spelled_tokens.insert(index);
      location = is_argument ? sources_.getImmediateSpellingLoc(location) : outer;
    }
  }

  /// A library's templates are parsed only if they are instantiated, which saves more time than anything else.
  void switch_sides(bool to_user) {
    if (log_.request_.language == dialect::opencl) return;
    const_cast<LangOptions&>(preprocessor_.getLangOpts()).DelayedTemplateParsing = !to_user;
    if (macros_) macros_->show_to_user(to_user);
  }

  void watch_launched_names(const Token& token) {
    if (token.is(tok::identifier)) statement_names_.push_back(token.getIdentifierInfo());
    if (token.is(tok::lesslessless) && log_.file_of(token.getLocation()) >= 0)
      for (const IdentifierInfo* name : statement_names_)
        log_.launched_names.emplace_back(token.getLocation(), name->getName());
    if (token.is(tok::semi)) statement_names_.clear();
  }

  /// From `__global__` to the brace that opens the kernel's body.
  void watch_kernel_head(const Token& token) {
    if (token.is(tok::identifier) && token.getIdentifierInfo()->isStr("global") &&
        log_.file_of(token.getLocation()) >= 0 && token.getLocation().isMacroID())
      kernel_head_ = sources_.getExpansionLoc(token.getLocation());
    if (kernel_head_.isInvalid() || !token.isOneOf(tok::l_brace, tok::semi)) return;
    if (token.is(tok::l_brace))
      log_.kernel_heads.emplace_back(kernel_head_, sources_.getExpansionLoc(token.getLocation()));
    kernel_head_ = {};
  }

  preprocess_log& log_;
  Preprocessor& preprocessor_;
  const SourceManager& sources_;
  /// The first definition seen for a name at an offset of a file, and whether another has been seen since.
  std::map<std::tuple<int, unsigned, const IdentifierInfo*>, std::pair<const MacroInfo*, std::shared_ptr<bool>>>
      definitions_;
  /// Only where the compiler is nvcc.
  std::optional<compiler_macros> macros_;
  SourceLocation kernel_head_;
  std::vector<const IdentifierInfo*> statement_names_;
  bool after_parallel_pragma_ = false;
  SourceLocation last_opening_;
  unsigned operator_token_ = 0;
};

preprocess_log::preprocess_log(const unit_request& request, file_table& table, pass_facts& facts)
    : request_(request), table_(table), facts_(facts) {
  for (const std::string& glob : request.options.excludes) {
    // instrument() has rejected malformed globs.
    excludes_.push_back(llvm::cantFail(llvm::GlobPattern::create(glob)));
  }
}

void preprocess_log::attach(Preprocessor& preprocessor) {
  sources_ = &preprocessor.getSourceManager();
  auto callbacks = std::make_unique<log_callbacks>(*this, preprocessor);
  preprocessor.setTokenWatcher([watcher = callbacks.get()](const Token& token) { watcher->watch(token); });
  preprocessor.addPPCallbacks(std::move(callbacks));
}

const preprocess_log::user_file* preprocess_log::user_file_of(FileID file) const {
  const auto found = user_files_.find(file);
  return found == user_files_.end() ? nullptr : &found->second;
}

int preprocess_log::file_of(SourceLocation location) const {
  if (location.isInvalid() || sources_->isLoadedSourceLocation(location)) return -1;
  const user_file* file = user_file_of(sources_->getFileID(sources_->getExpansionLoc(location)));
  return file ? file->index : -1;
}

position preprocess_log::position_of(SourceLocation location) const {
  location = sources_->getFileLoc(location);
  const PresumedLoc presumed = sources_->getPresumedLoc(location);
  if (presumed.isInvalid()) return {};
  const int file = file_of(location);
  const bool renamed = file < 0 || sources_->getBufferName(location) != presumed.getFilename();
  return {renamed ? presumed.getFilename() : table_.files[file].spelling, presumed.getLine(), presumed.getColumn()};
}

std::string preprocess_log::line_at(SourceLocation location) const {
  location = sources_->getFileLoc(location);
  const auto [id, offset] = sources_->getDecomposedLoc(location);
  const int file = file_of(location);
  const StringRef text = file < 0 ? sources_->getBufferData(id) : table_.files[file].contents;
  return text.slice(text.rfind('\n', offset) + 1, text.find_first_of("\r\n", offset)).str();
}

bool preprocess_log::is_exempt(SourceLocation location) const {
  const auto commented = [&](SourceLocation in_file) {
    const user_file* file = user_file_of(sources_->getFileID(in_file));
    return file && file->exempt.contains(sources_->getSpellingLineNumber(in_file));
  };
  const SourceLocation reported = sources_->getFileLoc(location);
  const user_file* file = user_file_of(sources_->getFileID(reported));
  return (file && file->excluded) || commented(reported) || commented(sources_->getSpellingLoc(location));
}

void preprocess_log::split_inclusions(SourceLocation location) {
  for (FileID file = sources_->getFileID(sources_->getExpansionLoc(location)); file != sources_->getMainFileID();
       file = sources_->getFileID(sources_->getIncludeLoc(file))) {
    const user_file* entered = user_file_of(file);
    if (!entered) return;
    const auto is_same_file = [&](const auto& other) { return other.second.index == entered->index; };
    if (llvm::count_if(user_files_, is_same_file) > 1) table_.split.insert(table_.files[entered->index].real_path);
  }
}

std::string preprocess_log::spelling_of(const Token& token, const Preprocessor& preprocessor) const {
  const std::string parsed = preprocessor.getSpelling(token);
  if (token.needsCleaning() || sources_->isLoadedSourceLocation(token.getLocation())) return parsed;
  const auto [id, offset] = sources_->getDecomposedSpellingLoc(token.getLocation());
  const user_file* file = user_file_of(id);
  const bool may_be_patched = token.isOneOf(tok::l_paren, tok::r_paren, tok::string_literal);
  return file && may_be_patched ? table_.files[file->index].contents.substr(offset, token.getLength()) : parsed;
}

bool preprocess_log::is_standard(SourceLocation location) const {
  if (location.isInvalid() || sources_->isLoadedSourceLocation(location)) return true;
  if (file_of(location) >= 0) return false;
  const SourceLocation in_file = sources_->getExpansionLoc(location);
  const auto [entry, is_new] = standard_files_.try_emplace(sources_->getFileID(in_file));
  if (is_new) entry->second = is_standard_path(sources_->getFilename(in_file));
  return entry->second;
}

bool preprocess_log::is_standard_path(StringRef name) const {
  // A build may reach the toolkit through a link, as CMake does through /usr/local/cuda.
  const std::string real_folder = real_path(path::parent_path(name)) + "/";
  for (const StringRef folder : {StringRef(request_.cuda.include_dir), StringRef(request_.resource_dir),
                                 StringRef(request_.include_dir), StringRef(virtual_root)})
    if (!folder.empty() && (name.starts_with(folder) || StringRef(real_folder).starts_with(folder))) return true;
  return name.empty() || name.contains("/include/c++/") || name.contains("/bits/") || name.contains("/cuda/std/") ||
         name.contains("/cub/") || name.contains("/thrust/") || path::parent_path(name).ends_with("usr/include");
}

std::pair<expansion*, unsigned> preprocess_log::body_token_at(SourceLocation body_token) {
  const auto found = expansions_.find(sources_->getImmediateExpansionRange(body_token).getBegin());
  if (found == expansions_.end()) return {nullptr, 0};
  const SourceLocation spelled = sources_->getImmediateSpellingLoc(body_token);
  const ArrayRef<Token> body = found->second.macro->tokens();
  const Token* token = llvm::partition_point(body, [&](const Token& other) { return other.getLocation() < spelled; });
  if (token == body.end() || token->getLocation() != spelled) return {nullptr, 0};
  return {&found->second, static_cast<unsigned>(token - body.begin())};
}

bool preprocess_log::spelling_matters(const MacroInfo& macro, unsigned index) {
  const auto is = [&](unsigned i, tok::TokenKind kind) {
    return i < macro.getNumTokens() && macro.getReplacementToken(i).is(kind);
  };
  // GNU's `, ## __VA_ARGS__` pastes nothing.
  return is(index - 1, tok::hash) || is(index + 1, tok::hashhash) ||
         (is(index - 1, tok::hashhash) && !is(index - 2, tok::comma));
}

} // namespace culprit::tool
