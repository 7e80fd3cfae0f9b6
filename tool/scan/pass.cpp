#include "tool/scan/pass.h"

#include "tool/scan/arguments.h"
#include "tool/scan/compiler_macros.h"
#include "tool/scan/context.h"
#include "tool/scan/parse_files.h"
#include "tool/scan/prelude.h"
#include "tool/scan/scan.h"
#include "tool/scan/spared_code.h"
#include "tool/support/files.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Basic/Version.h"
#include "clang/Driver/CreateInvocationFromArgs.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

namespace culprit::tool {

using namespace clang;

namespace {

/// Clang reports these and goes on, or only once it has finished with the function.
bool leaves_code_whole(const Diagnostic& diagnostic, StringRef text) {
  return diagnostic.getID() == diag::err_cuda_device_exceptions || diagnostic.getID() == diag::err_shared_var_init ||
         (diagnostic.getID() == diag::err_ref_bad_target && text.ends_with("in __host__ __device__ function"));
}

/// Clang rejects much that nvcc accepts, and its AST stays usable. So an error ends the pass only if it means that the text
/// which Clang saw is not the text which nvcc will see. The cross-check covers the rest.
class error_log : public DiagnosticConsumer {
public:
  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& diagnostic) override {
    if (level < DiagnosticsEngine::Error) return;
    const bool located = diagnostic.getLocation().isValid() && diagnostic.hasSourceManager();
    const bool in_users = located && !diagnostic.getSourceManager().isInSystemHeader(diagnostic.getLocation());
    any_in_users_files = any_in_users_files || in_users;
    const bool too_deep = diagnostic.getID() == diag::err_pp_include_too_deep;
    const bool ends =
        level == DiagnosticsEngine::Fatal || too_deep || (in_users && diagnostic.getID() == diag::err_pp_hash_error);
    SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    if (located && !leaves_code_whole(diagnostic, text))
      located_errors.push_back({diagnostic.getSourceManager().getExpansionLoc(diagnostic.getLocation()),
                                text.str().str(), diagnostic.getLocation()});
    if (!is_shown_ && (!ends || !fatal.empty())) return;

    if (located) text = diagnostic.getLocation().printToString(diagnostic.getSourceManager()) + ": " + text.str().str();
    if (too_deep) text += " (the limit is " + std::to_string(max_include_depth) + ")";
    if (is_shown_) llvm::errs() << "culprit: parse: " << text << "\n";
    if (ends && fatal.empty()) fatal = text.str();
  }

  std::string fatal;
  bool any_in_users_files = false;
  std::vector<parse_error> located_errors;

private:
  const bool is_shown_ = llvm::sys::Process::GetEnv("CULPRIT_SHOW_PARSE_ERRORS").has_value();
};

class scan_consumer : public ASTConsumer {
public:
  scan_consumer(CompilerInstance& compiler, spared_code spared,
                std::function<void(ASTContext&, ArrayRef<const Decl*>)> finish)
      : compiler_(compiler), spared_(spared), finish_(std::move(finish)) {}

  bool shouldSkipFunctionBody(Decl* declaration) override {
    return isa<FunctionDecl>(declaration) && spared_.spares_parse(*cast<FunctionDecl>(declaration));
  }
  /// Clang has just put it in its queue.
  void HandleCXXImplicitFunctionInstantiation(FunctionDecl* function) override {
    auto& queue = compiler_.getSema().PendingInstantiations;
    if (!queue.empty() && queue.back().first == function && spared_.spares_instantiation(*function)) queue.pop_back();
  }

  /// Clang passes each instantiated function here too.
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    llvm::append_range(declarations_, group);
    return true;
  }
  void HandleInterestingDecl(DeclGroupRef) override {}
  void HandleTranslationUnit(ASTContext& ast) override { finish_(ast, declarations_); }

private:
  CompilerInstance& compiler_;
  spared_code spared_;
  std::function<void(ASTContext&, ArrayRef<const Decl*>)> finish_;
  std::vector<const Decl*> declarations_;
};

class scan_action : public ASTFrontendAction {
public:
  scan_action(const unit_request& request, const error_log& errors, file_table& table, pass_facts& facts)
      : request_(request), errors_(errors), facts_(facts), log_(request, table, facts) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef) override {
    log_.attach(compiler.getPreprocessor());
    const spared_code spared(log_, facts_.architecture == 0);
    return std::make_unique<scan_consumer>(
        compiler, spared, [this, &compiler](ASTContext& ast, ArrayRef<const Decl*> declarations) {
          if (!errors_.fatal.empty()) return;
          scan_context context(request_, ast, compiler.getPreprocessor(), log_, facts_);
          std::vector<parse_error> sorted = errors_.located_errors;
          std::ranges::stable_sort(sorted, std::less(), &parse_error::location);
          context.errors = sorted;
          context.parse_had_errors = errors_.any_in_users_files;
          scan_declarations(context, declarations);
          finished = true;
        });
  }

  const preprocess_log& log() const { return log_; }

  bool finished = false;

private:
  const unit_request& request_;
  const error_log& errors_;
  pass_facts& facts_;
  preprocess_log log_;
};

llvm::Error run_clang(const std::vector<std::string>& arguments, IntrusiveRefCntPtr<llvm::vfs::FileSystem> files,
                      error_log& errors, FrontendAction& action, llvm::function_ref<void(CompilerInvocation&)> adjust) {
  std::vector<const char*> argv;
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  DiagnosticOptions driver_options;
  CreateInvocationOptions options;
  options.VFS = files;
  options.RecoverOnError = true;
  options.Diags = CompilerInstance::createDiagnostics(*files, driver_options, &errors, /*ShouldOwnClient=*/false);
  const std::shared_ptr<CompilerInvocation> invocation = createInvocation(argv, options);
  if (!invocation) return llvm::createStringError("Clang does not take the options " + llvm::join(arguments, " "));
  invocation->getDiagnosticOpts().ShowCarets = false;
  invocation->getPreprocessorOpts().DisablePCHOrModuleValidation = DisableValidationForModuleKind::PCH;
  invocation->getPreprocessorOpts().AllowPCHWithCompilerErrors = true;
  adjust(*invocation);

  CompilerInstance compiler(invocation);
  compiler.setVirtualFileSystem(std::move(files));
  compiler.createDiagnostics(&errors, /*ShouldOwnClient=*/false);
  compiler.ExecuteAction(action);
  return errors.fatal.empty() ? llvm::Error::success() : llvm::createStringError(errors.fatal);
}

struct prelude_files {
  std::string precompiled_path;
  /// Clang checks that the header of the host compiler's macros is still what it precompiled.
  std::string host_macros;
};

/// The toolkit's headers take most of a small file's parse, and are the same for every file.
llvm::Expected<prelude_files> precompiled_prelude(const unit_request& request, std::vector<std::string> arguments,
                                                  const std::vector<std::string>& preprocessor) {
  std::string key = getClangFullVersion() + llvm::join(arguments, "\n") + llvm::join(preprocessor, "\n");
  key += request.host_compiler_stamp;
  for (const virtual_header& header : virtual_headers()) key += header.text;
  for (const std::string& path :
       {request.cuda.include_dir + "/cuda_runtime_api.h", request.gcc_install_dir + "/libgcc.a",
        std::string("/usr/include/stdlib.h"), request.resource_dir + "/include/stddef.h"}) {
    llvm::sys::fs::file_status status;
    if (!llvm::sys::fs::status(path, status))
      key += std::to_string(status.getLastModificationTime().time_since_epoch().count());
  }
  SmallString<256> folder(request.cache_dir);
  if (folder.empty()) llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, folder);
  folder += "/pch";
  // Two builds of one prelude need not be the same bytes. So each is named by its digest, and the entry starts with that name.
  const std::string entry = (folder + "/prelude-" + digest(key)).str();
  const auto path_of = [&](StringRef contents_digest) { return (folder + "/" + contents_digest + ".pch").str(); };
  if (const std::optional<std::string> known = read_sealed_file(entry)) {
    const auto [name, host_macros] = StringRef(*known).split('\n');
    if (const auto stored = llvm::MemoryBuffer::getFile(path_of(name));
        stored && digest((*stored)->getBuffer()) == name)
      return prelude_files{path_of(name), host_macros.str()};
  }

  std::string host_macros;
  if (!preprocessor.empty())
    if (llvm::Error error = host_macro_definitions(preprocessor).moveInto(host_macros)) return error;
  llvm::Expected<scratch_folder> scratch = scratch_folder::create();
  if (!scratch) return scratch.takeError();
  const std::string draft = scratch->path() + "/prelude.pch";
  arguments.push_back(prelude_path.str());
  file_table unused;
  error_log errors;
  GeneratePCHAction action;
  const auto set_output = [&](CompilerInvocation& invocation) {
    invocation.getFrontendOpts().OutputFile = draft;
    invocation.getFrontendOpts().ProgramAction = frontend::GeneratePCH;
  };
  if (llvm::Error error = run_clang(arguments, parse_files(request, unused, host_macros), errors, action, set_output))
    return error;
  llvm::Expected<std::string> built = read_file(draft);
  if (!built) return built.takeError();
  if (llvm::Error error = write_file(path_of(digest(*built)), *built)) return error;
  if (llvm::Error error = write_sealed_file(entry, digest(*built) + '\n' + host_macros)) return error;
  return prelude_files{path_of(digest(*built)), host_macros};
}

} // namespace

llvm::Expected<pass_facts> run_pass(const unit_request& request, int architecture, file_table& table) {
  std::vector<std::string> arguments = common_arguments(request, architecture);
  prelude_files prelude;
  if (request.language != dialect::opencl)
    if (llvm::Error error =
            precompiled_prelude(request, arguments, host_preprocessor(request, architecture)).moveInto(prelude))
      return error;
  // The project's folders are searched before the toolkit's.
  const std::vector<std::string> project = project_arguments(request);
  arguments.insert(std::next(arguments.begin()), project.begin(), project.end());
  arguments.insert(arguments.end(), {"--", request.source});

  pass_facts facts;
  facts.architecture = architecture;
  error_log errors;
  scan_action action(request, errors, table, facts);
  const auto use_prelude = [&](CompilerInvocation& invocation) {
    invocation.getPreprocessorOpts().ImplicitPCHInclude = prelude.precompiled_path;
    invocation.getFrontendOpts().SkipFunctionBodies = true;
  };
  if (llvm::Error error =
          run_clang(arguments, parse_files(request, table, prelude.host_macros), errors, action, use_prelude))
    return error;
  if (!action.log().failure.empty()) return llvm::createStringError(action.log().failure);
  if (!action.finished) return llvm::createStringError("Clang did not finish parsing " + request.source);
  return facts;
}

} // namespace culprit::tool
