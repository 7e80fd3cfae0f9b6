#include "tool/scan/pass.h"

#include "tool/scan/arguments.h"
#include "tool/scan/context.h"
#include "tool/scan/parse_files.h"
#include "tool/scan/prelude.h"
#include "tool/scan/scan.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/Version.h"
#include "clang/Driver/CreateInvocationFromArgs.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {

using namespace clang;

namespace {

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
    if (!is_shown_ && (!ends || !fatal.empty())) return;

    SmallString<128> text;
    if (located) text += diagnostic.getLocation().printToString(diagnostic.getSourceManager()) + ": ";
    diagnostic.FormatDiagnostic(text);
    if (too_deep) text += " (the limit is " + std::to_string(max_include_depth) + ")";
    if (is_shown_) llvm::errs() << "culprit: parse: " << text << "\n";
    if (ends && fatal.empty()) fatal = text.str();
  }

  std::string fatal;
  bool any_in_users_files = false;

private:
  const bool is_shown_ = llvm::sys::Process::GetEnv("CULPRIT_SHOW_PARSE_ERRORS").has_value();
};

class scan_consumer : public ASTConsumer {
public:
  explicit scan_consumer(std::function<void(ASTContext&, ArrayRef<const Decl*>)> finish) : finish_(std::move(finish)) {}

  /// Clang passes each instantiated function here too.
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    llvm::append_range(declarations_, group);
    return true;
  }
  void HandleInterestingDecl(DeclGroupRef) override {}
  void HandleTranslationUnit(ASTContext& ast) override { finish_(ast, declarations_); }

private:
  std::function<void(ASTContext&, ArrayRef<const Decl*>)> finish_;
  std::vector<const Decl*> declarations_;
};

class scan_action : public ASTFrontendAction {
public:
  scan_action(const unit_request& request, const error_log& errors, file_table& table, pass_facts& facts)
      : request_(request), errors_(errors), facts_(facts), log_(request, table, facts) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef) override {
    log_.attach(compiler.getPreprocessor());
    return std::make_unique<scan_consumer>([this, &compiler](ASTContext& ast, ArrayRef<const Decl*> declarations) {
      if (!errors_.fatal.empty()) return;
      scan_context context(request_, ast, compiler.getPreprocessor(), log_, facts_);
      context.parse_had_errors = errors_.any_in_users_files;
      scan_declarations(context, declarations);
      finished = true;
    });
  }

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

/// The toolkit's headers take most of a small file's parse, and are the same for every file.
llvm::Expected<std::string> precompiled_prelude(const unit_request& request, std::vector<std::string> arguments) {
  std::string key = getClangFullVersion() + llvm::join(arguments, "\n");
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
  const std::string path = (folder + "/prelude-" + llvm::utohexstr(llvm::xxh3_64bits(key)) + ".pch").str();
  if (llvm::sys::fs::exists(path)) return path;

  if (const std::error_code error = llvm::sys::fs::create_directories(folder))
    return llvm::createFileError(folder, error);
  arguments.push_back(prelude_path.str());
  file_table unused;
  error_log errors;
  GeneratePCHAction action;
  // Clang writes to a temporary file and renames it, so parallel builds do not collide.
  const auto set_output = [&](CompilerInvocation& invocation) {
    invocation.getFrontendOpts().OutputFile = path;
    invocation.getFrontendOpts().ProgramAction = frontend::GeneratePCH;
  };
  if (llvm::Error error = run_clang(arguments, parse_files(request, unused), errors, action, set_output)) return error;
  if (!llvm::sys::fs::exists(path)) return llvm::createStringError("cannot write " + path);
  return path;
}

} // namespace

llvm::Expected<pass_facts> run_pass(const unit_request& request, int architecture, file_table& table) {
  std::vector<std::string> arguments = common_arguments(request, architecture);
  std::string prelude;
  if (request.language != dialect::opencl)
    if (llvm::Error error = precompiled_prelude(request, arguments).moveInto(prelude)) return error;
  // The project's folders are searched before the toolkit's.
  const std::vector<std::string> project = project_arguments(request);
  arguments.insert(std::next(arguments.begin()), project.begin(), project.end());
  arguments.insert(arguments.end(), {"--", request.source});

  pass_facts facts;
  facts.architecture = architecture;
  error_log errors;
  scan_action action(request, errors, table, facts);
  const auto use_prelude = [&](CompilerInvocation& invocation) {
    invocation.getPreprocessorOpts().ImplicitPCHInclude = prelude;
  };
  if (llvm::Error error = run_clang(arguments, parse_files(request, table), errors, action, use_prelude)) return error;
  if (!action.finished) return llvm::createStringError("Clang did not finish parsing " + request.source);
  return facts;
}

} // namespace culprit::tool
