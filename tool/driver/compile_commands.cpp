// The commands that end in a compiler: the launcher, `sim`, `run`, and `flags` for builds that run it themselves.
#include "tool/driver/commands.h"
#include "tool/driver/installation.h"
#include "tool/driver/launcher.h"
#include "tool/driver/link.h"
#include "tool/driver/simulate.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"
#include "tool/support/shell.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

namespace culprit::tool {
namespace {

llvm::Expected<int> status_of(const process& child) {
  llvm::Expected<process_result> done = run_process(child);
  if (!done) return done.takeError();
  return done->status;
}

llvm::Expected<invocation> nvcc_invocation(llvm::ArrayRef<std::string> arguments) {
  llvm::Expected<std::string> nvcc = find_nvcc();
  if (!nvcc) return nvcc.takeError();
  word_list words{*nvcc};
  llvm::append_range(words, arguments);
  return parse_invocation(words, 0);
}

llvm::Expected<launch_outcome> launch_nvcc(llvm::ArrayRef<std::string> arguments, const tool_options& options) {
  llvm::Expected<invocation> call = nvcc_invocation(arguments);
  if (!call) return call.takeError();
  return launch(*call, options);
}

/// Asks the driver, which the tool must not need in order to start.
bool has_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver) return false;
  const auto initialize = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return initialize && count_devices && initialize(0) == 0 && count_devices(&count) == 0 && count > 0;
}

llvm::Expected<int> build_for_gpu(word_list arguments, const compiler_command& command, const tool_options& options) {
  if (!command.has("gpu-architecture") && !command.has("generate-code")) arguments.push_back("-arch=native");
  llvm::Expected<launch_outcome> outcome = launch_nvcc(arguments, options);
  if (!outcome) return outcome.takeError();
  return outcome->status;
}

} // namespace

llvm::Expected<int> compile_command(llvm::ArrayRef<std::string> words, tool_options options) {
  const std::optional<std::size_t> compiler = find_compiler(words);
  if (!find_program(words.front()))
    return failure(compiler == 0 ? "cannot find the compiler '" + words.front() + "'"
                                 : "'" + words.front() + "' is neither a command nor a program; see culprit --help");
  if (!compiler) {
    std::string losses;
    for (const std::string& word : words.drop_front())
      if (word.ends_with(".cu"))
        losses += describe_fallback(
            word, "not instrumented, because '" + words.front() + "' is no compiler that culprit knows",
            options.strict);
    llvm::errs() << losses;
    return options.strict && !losses.empty() ? 1 : status_of({words.vec()});
  }
  if (!find_program(words[*compiler])) return failure("cannot find the compiler '" + words[*compiler] + "'");

  llvm::Expected<invocation> call = parse_invocation(words, *compiler);
  if (!call) return call.takeError();
  if (options.target == run_target::simulator) return build_for_simulator(*call, options);
  llvm::Expected<launch_outcome> outcome = launch(*call, options);
  if (!outcome) return outcome.takeError();
  return outcome->status;
}

llvm::Expected<int> sim_command(llvm::ArrayRef<std::string> words, tool_options options) {
  // Later words are left alone, since one of them may be the value of a flag of nvcc's.
  for (bool is_option = true; is_option && !words.empty() && words.front() != "--gpu";)
    if (llvm::Error error = take_option(words, options).moveInto(is_option)) return error;
  llvm::Expected<invocation> call = nvcc_invocation(words);
  if (!call) return call.takeError();
  return build_for_simulator(*call, options);
}

llvm::Expected<int> run_command(llvm::ArrayRef<std::string> words, tool_options options) {
  word_list arguments;
  while (!words.empty() && words.front() != "--") {
    llvm::Expected<bool> taken = take_option(words, options);
    if (!taken) return taken.takeError();
    if (!*taken) arguments.push_back(words.consume_front());
  }
  llvm::Expected<invocation> call = nvcc_invocation(arguments);
  if (!call) return call.takeError();
  const compiler_command& command = call->command;
  const auto input = llvm::find_if(command.arguments, std::mem_fn(&argument::is_input));
  if (input == command.arguments.end()) return failure("no input files; name the sources to run");
  if (command.last_phase != phase::link)
    return failure("run needs a program, and these flags stop nvcc before it links");
  for (const argument& a : command.arguments)
    if (llvm::Error error = a.is_input() ? read_file(a.name).takeError() : llvm::Error::success()) return error;

  llvm::Expected<scratch_folder> scratch = scratch_folder::create();
  if (!scratch) return scratch.takeError();
  const std::string program =
      absolute_path(command.value("output-file", scratch->path() + "/" + llvm::sys::path::stem(input->name).str()));
  if (!command.has("output-file")) llvm::append_values(arguments, "-o", program);

  const bool on_gpu = options.target != run_target::simulator && has_gpu();
  if (!on_gpu && options.target == run_target::gpu) return failure("--gpu was given, but there is no usable GPU");
  if (!on_gpu && options.target == run_target::any)
    llvm::errs() << "culprit: no GPU found, so this runs on the CPU simulator\n";
  llvm::Expected<int> built = on_gpu ? build_for_gpu(arguments, command, options) : sim_command(arguments, options);
  if (!built || *built != 0) return built;

  process child{{program}};
  if (!words.empty()) llvm::append_range(child.words, words.drop_front());
  return status_of(child);
}

llvm::Expected<int> flags_command(llvm::ArrayRef<std::string> words, tool_options) {
  if (words.empty()) return failure("flags needs --compile, --link or --prefix");
  const installation& parts = installation::of_this_process();
  word_list flags;
  for (const std::string& word : words) {
    if (word == "--compile")
      flags.push_back("-I" + parts.include_dir);
    else if (word == "--link")
      llvm::append_range(flags, standalone_link_words(parts.runtime_library()));
    else if (word == "--prefix")
      flags.push_back(parts.prefix);
    else
      return failure("unknown option '" + word + "'; flags takes --compile, --link and --prefix");
  }
  llvm::outs() << join_shell_words(flags) << '\n';
  return 0;
}

} // namespace culprit::tool
