#include "tool/driver/toolchain.h"

#include "tool/command_line/host_command.h"
#include "tool/command_line/nvcc_command.h"
#include "tool/driver/cache.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"
#include "tool/support/shell.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <unistd.h>

namespace culprit::tool {
namespace {

using llvm::sys::Process;
namespace path = llvm::sys::path;

/// Everything that the command prints. Kept until the program is replaced or its environment changes.
llvm::Expected<std::string> ask(word_list words) {
  const std::optional<std::string> program = find_program(words.front());
  if (!program) return failure("cannot find the compiler '" + words.front() + "'");
  words.front() = *program;

  std::string key = file_stamp(*program) + join_shell_words(words);
  for (const char* variable : {"PATH", "NVCC_CCBIN", "CUDA_HOME", "CUDA_VISIBLE_DEVICES"})
    key += Process::GetEnv(variable).value_or("") + '\n';
  // The answer depends on the GPU, and machines that share a home folder, and so the cache, may have different ones.
  if (char host[256] = {}; key.find("native") != std::string::npos && gethostname(host, sizeof host - 1) == 0)
    key += host;
  const std::string entry = cache_folder() + "/probes/" + digest(key);
  if (!cache_folder().empty())
    if (std::optional<std::string> known = llvm::expectedToOptional(read_file(entry)); known && !known->empty())
      return *known;

  llvm::Expected<process_result> done =
      run_process({.words = words, .unset = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}, .input = "", .capture = true});
  if (!done) return done.takeError();
  const std::string answer = done->out + done->err;
  if (done->status != 0) return failure("'" + *program + "' failed: " + first_error(answer));
  if (!cache_folder().empty()) llvm::consumeError(write_file(entry, answer));
  return answer;
}

/// The rest of the line after the first `key`.
llvm::StringRef after(llvm::StringRef text, llvm::StringRef key) { return text.split(key).second.split('\n').first; }

int leading_number(llvm::StringRef text) {
  int number = 0;
  return text.consumeInteger(10, number) ? 0 : number;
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
  for (const llvm::StringRef line : llvm::split(plan, '\n'))
    for (const llvm::StringRef word : llvm::split(line, ' '))
      if (word.starts_with("-D__CUDA_ARCH_FEAT") || word.contains("_SPECIFIC__="))
        found.feature_macros.push_back(std::to_string(leading_number(after(line, "-D__CUDA_ARCH__="))) + word.str());

  found.cuda.root = path::parent_path(real_path(after(plan, "#$ _HERE_=")));
  word_list candidates;
  for (const llvm::StringRef line : llvm::split(plan, '\n')) {
    if (!line.contains("-D__CUDACC_VER_MAJOR__=")) continue;
    const word_list preprocess = split_shell_words(line.split("#$ ").second);
    if (!preprocess.empty()) found.host_compiler = preprocess.front();
    for (llvm::StringRef word : preprocess)
      if (word.consume_front("-I")) candidates.push_back(word.str());
    break;
  }
  // Distributions that package CUDA put its headers among the system's.
  llvm::append_values(candidates, found.cuda.root + "/include", "/usr/include");
  const auto holder = llvm::find_if(
      candidates, [](const std::string& folder) { return llvm::sys::fs::exists(folder + "/cuda_runtime.h"); });
  if (holder == candidates.end()) return failure("cannot find the cuda_runtime.h of '" + nvcc + "'");
  found.cuda.include_dir = real_path(*holder);
  return llvm::Error::success();
}

llvm::Error ask_host_compiler(const word_list& options, toolchain& found) {
  llvm::Expected<std::string> macros = ask({found.host_compiler, "-dM", "-E", "-x", "c++", "/dev/null"});
  if (!macros) return macros.takeError();
  if (!llvm::StringRef(*macros).contains("#define __clang__ ")) {
    found.gcc_major = leading_number(after(*macros, "#define __GNUC__ "));
    found.gcc_minor = leading_number(after(*macros, "#define __GNUC_MINOR__ "));
  }
  word_list words{found.host_compiler, "-print-libgcc-file-name"};
  llvm::append_range(words, options);
  const std::string answer = llvm::expectedToOptional(ask(words)).value_or("");
  const llvm::StringRef library = llvm::StringRef(answer).split('\n').first;
  if (library.ends_with("/libgcc.a")) found.gcc_install_dir = real_path(path::parent_path(library));
  return llvm::Error::success();
}

/// A program or folder on a command line that runs in another directory.
std::string locate(llvm::StringRef name, const invocation& call) {
  return name.contains('/') ? absolute_path(name, call.directory) : name.str();
}

llvm::Error discover_for_nvcc(const invocation& call, toolchain& found) {
  word_list options;
  for (const argument& a : call.command.arguments) {
    if (a.kind != argument_kind::option) continue;
    if (a.name == "compiler-bindir") llvm::append_values(options, "-ccbin", locate(a.values.front(), call));
    if (llvm::is_contained({"gpu-architecture", "generate-code", "gpu-code", "target-directory"}, a.name))
      llvm::append_range(options, a.words);
  }
  // nvcc takes a target such as lto_90 only with this.
  if (call.command.relocatable() && call.command.optimizes_at_link()) options.push_back("-rdc=true");
  if (llvm::Error error = ask_nvcc(locate(call.program.back(), call), options, found)) return error;
  return ask_host_compiler({}, found);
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

  if (!native) found.architectures.clear();
  for (llvm::StringRef name : named)
    if (name.consume_front("sm_")) found.architectures.push_back(leading_number(name));
  options = call.command.values("compiler-options");
  llvm::erase_if(options,
                 [](const std::string& word) { return !word.starts_with("--gcc-") || word.find('=') == word.npos; });
  return ask_host_compiler(options, found);
}

} // namespace

std::optional<compiler_family> family_of(llvm::StringRef program) {
  // Drops a version after the name, and a target before it.
  const llvm::StringRef unversioned = path::filename(program).rtrim("0123456789.-");
  const llvm::StringRef name = unversioned.substr(unversioned.rfind('-') + 1);
  if (name == "nvcc") return compiler_family::nvcc;
  if (name == "clang" || name == "clang++") return compiler_family::clang;
  if (llvm::is_contained({"cc", "c++", "CC", "gcc", "g++", "gfortran", "icx", "icpx", "nvc", "nvc++", "mpicc", "mpiCC",
                          "mpicxx", "mpic++"},
                         name))
    return compiler_family::other_host;
  return std::nullopt;
}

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
