#include "tool/driver/commands.h"
#include "tool/driver/enclosing_build.h"
#include "tool/driver/installation.h"
#include "tool/driver/unit.h"
#include "tool/explain/explain.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"

namespace culprit::tool {
namespace {

constexpr llvm::StringLiteral usage =
    R"(culprit turns failures in CUDA kernels into typed exceptions that say where and why.

usage:
  culprit [OPTIONS] COMPILER ARGS...
      Compile with checks, and add the runtime to a link. COMPILER is nvcc,
      clang++ or a host compiler, optionally after ccache.
  culprit build [OPTIONS] -- COMMAND...
      Run a build, such as make or pip install, and check all that it compiles.
  culprit [OPTIONS] sim ARGS...
      Take nvcc's arguments and build for the CPU simulator.
  culprit [OPTIONS] run FILE... [NVCC FLAGS] [-- ARGS]
      Build and run: on the GPU, or on the simulator where there is none.
  culprit [OPTIONS] rewrite FILE... (-o DIR | --diff) [-p BUILD_DIR] [NVCC FLAGS]
      Write the instrumented sources and print their paths, or show the change.
  culprit [OPTIONS] sites FILE... [--json] [-p BUILD_DIR] [NVCC FLAGS]
      List the sites, and whether the GPU survives a failure in each kernel.
  culprit flags (--compile | --link | --prefix)
      Print the flags for a build that does not use the launcher, or the folder
      in which culprit is installed.
  culprit explain CODE
      Say what a CUDA or OpenCL code means, by name or number.

OPTIONS:
  --bounds           check indices and pointers in device code
  --nan              stop at the first operation whose result is NaN
  --inf              stop at the first that makes an infinity of finite operands
  --overflow         stop at an integer overflow or a division by zero
  --callers          say which device calls led to a failure, where several could
  --keep-asserts     keep device asserts on under NDEBUG
  --strict           make a site left alone, or a fallback, an error
  --no-notes         do not say that NDEBUG has turned off every assert
  --exclude GLOB     leave the matching files as they are
  --defaults STRING  compile in run-time options, such as check=deferred:log=info
  --sim              build for the simulator: with a compiler, `build` or `run`
  --gpu              make `run` fail where there is no GPU
  --help, --version

With -p, flags come from BUILD_DIR/compile_commands.json, and no FILE means every
CUDA entry. A built program reads its options from CULPRIT_OPTIONS.
)";

bool asks_for_help(llvm::StringRef word) { return word == "--help" || word == "-h"; }

llvm::Expected<int> explain_command(llvm::ArrayRef<std::string> words, tool_options) {
  if (words.size() != 1) return failure("explain takes one code, such as 700 or cudaErrorIllegalAddress");
  return explain(words.front(), llvm::outs(), llvm::errs());
}

int print(const llvm::Twine& text) {
  llvm::outs() << text;
  return 0;
}

llvm::Expected<int> dispatch(llvm::ArrayRef<std::string> words) {
  tool_options options;
  if (const enclosing_build* const build = enclosing_build::of_this_process())
    if (llvm::Error error = build->apply_options(options)) return error;
  while (!words.empty() && words.front().starts_with('-')) {
    if (asks_for_help(words.front())) return print(usage);
    if (words.front() == "--version") return print("culprit " CULPRIT_VERSION " (Clang " LLVM_VERSION_STRING ")\n");
    llvm::Expected<bool> taken = take_option(words, options);
    if (!taken) return taken.takeError();
    if (!*taken) return failure("unknown option '" + words.front() + "'; see culprit --help");
  }
  if (words.empty()) return failure("no command or compiler given; see culprit --help");

  const auto command = llvm::StringSwitch<decltype(&compile_command)>(words.front())
                           .Case("build", build_command)
                           .Case("sim", sim_command)
                           .Case("run", run_command)
                           .Case("rewrite", rewrite_command)
                           .Case("sites", sites_command)
                           .Case("flags", flags_command)
                           .Case("explain", explain_command)
                           .Default(nullptr);
  if (command && words.size() == 2 && asks_for_help(words.back())) return print(usage);
  if (options.target == run_target::gpu && command != run_command) return failure("--gpu is an option of `run`");
  const bool builds = !command || command == build_command || command == sim_command || command == run_command;
  if (options.target == run_target::simulator && !builds && !enclosing_build::of_this_process())
    return failure("--sim is an option of `build`, `run` and the launcher");
  if (command != explain_command)
    if (llvm::Error error = check_installation()) return error;
  return command ? command(words.drop_front(), options) : compile_command(words, options);
}

} // namespace
} // namespace culprit::tool

int main(int argc, char** argv) {
  using namespace culprit::tool;
  const word_list words(argv + 1, argv + argc);
  if (words.size() == 1 && words.front() == worker_command) exit_as(serve_request());

  defer_signals();
  llvm::Expected<int> status = dispatch(words);
  if (status) exit_as(*status);
  const std::string message = llvm::toString(status.takeError());
  exit_as(interrupted() ? 1 : report_error(message));
}
