#include "tool/driver/toolchain.h"

#include "tool/command_line/host_command.h"
#include "tool/command_line/nvcc_command.h"
#include "tool/driver/cache.h"
#include "tool/support/files.h"
#include "tool/support/probes.h"
#include "tool/support/process.h"
#include "tool/support/shell.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

namespace culprit::tool {
namespace {

using llvm::sys::Process;
namespace path = llvm::sys::path;

llvm::Expected<std::string> ask(const word_list& words) { return ask_compiler(words, cache_folder()); }

/// The rest of the line after the first `key`.
llvm::StringRef after(llvm::StringRef text, llvm::StringRef key) { return text.split(key).second.split('\n').first; }

int leading_number(llvm::StringRef text) {
  int number = 0;
  return text.consumeInteger(10, number) ? 0 : number;
}

/// The steps of nvcc's plan that preprocess the source, which is /dev/null.
std::vector<preprocessor_command> preprocessors_in(llvm::StringRef plan) {
  std::vector<preprocessor_command> commands;
  const auto is_specific = [](const preprocessor_command& command) {
    return llvm::any_of(command.words, [](llvm::StringRef word) { return word.starts_with("-D__CUDA_ARCH_FEAT"); });
  };
  for (const llvm::StringRef line : llvm::split(plan, '\n')) {
    if (!line.contains("-D__CUDACC_VER_MAJOR__=") || !line.contains(" -E ")) continue;
    word_list words = split_shell_words(line.split("#$ ").second);
    words.erase(llvm::find(words, "/dev/null"), words.end());
    commands.push_back({leading_number(after(line, "-D__CUDA_ARCH__=")), std::move(words)});
  }
  std::ranges::stable_partition(commands, is_specific);
  return commands;
}

/// Whether a word for the host compiler may change which macros it or the system's headers define. Words that name a file
/// do not, and would make each source ask anew.
bool may_define_macros(llvm::StringRef word) {
  if (word.starts_with("--sysroot=") || word.starts_with("--gcc-")) return true;
  if (word.contains('/') || word.starts_with("-frandom-seed") || word.starts_with("-fplugin") || word == "-mllvm")
    return false;
  return llvm::any_of(
      std::initializer_list<llvm::StringRef>{"-f", "-m", "-O", "-std", "-pthread", "-ansi", "--target="},
      [&](llvm::StringRef prefix) { return word.starts_with(prefix); });
}

/// The options of the command that may change what nvcc defines.
word_list options_that_define_macros(const compiler_command& command) {
  word_list options;
  for (const argument& a : command.arguments)
    if (a.kind == argument_kind::option &&
        llvm::is_contained({"gpu-architecture", "generate-code", "gpu-code", "target-directory", "std", "optimize",
                            "device-debug", "dopt", "default-stream", "extended-lambda", "expt-extended-lambda",
                            "expt-relaxed-constexpr", "use_fast_math", "no-exceptions", "extensible-whole-program",
                            "allow-unsupported-compiler"},
                           a.name))
      llvm::append_range(options, a.words);
  if (command.relocatable()) options.push_back("-rdc=true");
  for (const std::string& word : host_words(command))
    if (may_define_macros(word) && nvcc_can_quote(word)) options.push_back("-Xcompiler=" + nvcc_shell_item(word));
  return options;
}

/// Reads the plan that nvcc prints under --dryrun.
llvm::Error ask_nvcc(const std::string& nvcc, const word_list& options, toolchain& found) {
  word_list words{nvcc, "--dryrun", "-c", "-x", "cu", "/dev/null"};
  llvm::append_range(words, options);
  llvm::Expected<std::string> answer = ask(words);
  if (!answer) return answer.takeError();
  const llvm::StringRef plan = *answer;

  found.cuda.major = leading_number(after(plan, "-D__CUDACC_VER_MAJOR__="));
  found.cuda.minor = leading_number(after(plan, "-D__CUDACC_VER_MINOR__="));
  found.cuda.build = leading_number(after(plan, "-D__CUDACC_VER_BUILD__="));
  if (found.cuda.major < 12) return failure("'" + nvcc + "' is not the nvcc of CUDA 12 or later");
  for (const llvm::StringRef item : llvm::split(after(plan, "-D__CUDA_ARCH_LIST__=").split(' ').first, ','))
    if (const int architecture = leading_number(item) / 10) found.architectures.push_back(architecture);
  found.preprocessors = preprocessors_in(plan);
  if (found.preprocessors.empty()) return failure("cannot tell how '" + nvcc + "' runs its host compiler");
  found.host_compiler = found.preprocessors.front().words.front();
  if (const int year = leading_number(after(plan, " --c++"))) found.standard = "c++" + std::to_string(year);

  found.cuda.root = path::parent_path(real_path(after(plan, "#$ _HERE_=")));
  word_list candidates;
  for (llvm::StringRef word : found.preprocessors.front().words)
    if (word.consume_front("-I")) candidates.push_back(word.str());
  // Distributions that package CUDA put its headers among the system's.
  llvm::append_values(candidates, found.cuda.root + "/include", "/usr/include");
  const auto holder = llvm::find_if(
      candidates, [](const std::string& folder) { return llvm::sys::fs::exists(folder + "/cuda_runtime.h"); });
  if (holder == candidates.end()) return failure("cannot find the cuda_runtime.h of '" + nvcc + "'");
  found.cuda.include_dir = real_path(*holder);
  return llvm::Error::success();
}

void find_gcc_installation(const word_list& options, toolchain& found) {
  word_list words{found.host_compiler, "-print-libgcc-file-name"};
  llvm::append_range(words, options);
  const std::string answer = llvm::expectedToOptional(ask(words)).value_or("");
  const llvm::StringRef library = llvm::StringRef(answer).split('\n').first;
  if (library.ends_with("/libgcc.a")) found.gcc_install_dir = real_path(path::parent_path(library));
}

/// A program or folder on a command line that runs in another directory.
std::string locate(llvm::StringRef name, const invocation& call) {
  return name.contains('/') ? absolute_path(name, call.directory) : name.str();
}

llvm::Error discover_for_nvcc(const invocation& call, toolchain& found) {
  word_list options = options_that_define_macros(call.command);
  if (call.command.has("compiler-bindir"))
    llvm::append_values(options, "-ccbin", locate(call.command.value("compiler-bindir"), call));
  if (llvm::Error error = ask_nvcc(locate(call.program.back(), call), options, found)) return error;
  find_gcc_installation({}, found);
  return llvm::Error::success();
}

llvm::Error discover_for_clang(const invocation& call, toolchain& found) {
  const std::string root = call.command.value("cuda-path");
  llvm::Expected<std::string> nvcc = root.empty() ? find_nvcc() : absolute_path(root, call.directory) + "/bin/nvcc";
  if (!nvcc) return nvcc.takeError();
  const word_list named = call.command.values("gpu-architecture");
  const bool native = llvm::is_contained(named, "native");
  found.host_compiler = locate(call.program.back(), call);
  word_list options{"-ccbin", found.host_compiler};
  if (native) options.push_back("-arch=native");
  if (llvm::Error error = ask_nvcc(*nvcc, options, found)) return error;

  found.preprocessors.clear();
  found.standard.clear();
  if (!native) found.architectures.clear();
  for (llvm::StringRef name : named)
    if (name.consume_front("sm_")) found.architectures.push_back(leading_number(name));
  options = call.command.values("compiler-options");
  llvm::erase_if(options,
                 [](const std::string& word) { return !word.starts_with("--gcc-") || word.find('=') == word.npos; });
  find_gcc_installation(options, found);
  return llvm::Error::success();
}

} // namespace

std::optional<std::size_t> find_compiler(llvm::ArrayRef<std::string> words) {
  for (const auto& [index, word] : llvm::enumerate(words))
    if (!word.starts_with('-') && word.find('=') == word.npos && family_of(word)) return index;
  return std::nullopt;
}

llvm::Expected<invocation> parse_invocation(llvm::ArrayRef<std::string> words, std::size_t compiler,
                                            llvm::StringRef directory) {
  invocation call;
  call.program = words.take_front(compiler + 1).vec();
  call.family = family_of(words[compiler]).value_or(compiler_family::other_host);
  call.directory = absolute_path(".", directory);
  const llvm::ArrayRef<std::string> rest = words.drop_front(compiler + 1);
  llvm::Expected<compiler_command> command =
      call.family == compiler_family::nvcc ? parse_nvcc_command(rest, nvcc_environment::of_this_process(), directory)
                                           : parse_host_command(rest, directory);
  if (!command) return command.takeError();
  call.command = std::move(*command);
  return call;
}

llvm::Expected<std::string> find_nvcc() {
  if (std::optional<std::string> nvcc = find_program("nvcc")) return *nvcc;
  for (const std::optional<std::string>& root :
       {Process::GetEnv("CUDA_HOME"), Process::GetEnv("CUDA_PATH"), std::optional<std::string>("/usr/local/cuda")})
    if (std::optional<std::string> nvcc = root ? find_program(*root + "/bin/nvcc") : std::nullopt) return *nvcc;
  return failure("cannot find nvcc; put the CUDA toolkit on the PATH, or set CUDA_HOME");
}

llvm::Expected<toolchain> discover_toolchain(const invocation& call) {
  toolchain found;
  const bool is_nvcc = call.family == compiler_family::nvcc;
  if (llvm::Error error = is_nvcc ? discover_for_nvcc(call, found) : discover_for_clang(call, found)) return error;
  llvm::sort(found.architectures);
  found.architectures.erase(llvm::unique(found.architectures), found.architectures.end());
  return found;
}

} // namespace culprit::tool
