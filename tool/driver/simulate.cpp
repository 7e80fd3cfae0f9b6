#include "tool/driver/simulate.h"

#include "tool/driver/installation.h"
#include "tool/driver/launcher.h"
#include "tool/scan/raw_text.h"
#include "tool/sim/build.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"

namespace culprit::tool {
namespace {

/// Runs the same compiler with other arguments.
llvm::Expected<launch_outcome> launch_with(const invocation& call, const word_list& arguments,
                                           const tool_options& options) {
  word_list words = call.program;
  llvm::append_range(words, arguments);
  llvm::Expected<invocation> changed = parse_invocation(words, call.program.size() - 1);
  if (!changed) return changed.takeError();
  return launch(*changed, options);
}

/// Fills in the toolkit behind a command of nvcc's, and the simulator's library for it.
llvm::Error find_simulator(invocation nvcc, sim::services& found) {
  // The simulator has its own architecture, so those on the command line need not even exist.
  llvm::erase_if(nvcc.command.arguments, [](const argument& a) { return a.name != "compiler-bindir"; });
  llvm::Expected<toolchain> tools = discover_toolchain(nvcc);
  if (!tools) return tools.takeError();
  found.cuda = tools->cuda;
  found.library = installation::of_this_process().simulator_library(found.cuda.major);
  if (llvm::sys::fs::exists(found.library)) return llvm::Error::success();
  return failure("this culprit has no simulator for CUDA " + llvm::Twine(found.cuda.major) +
                 "; build culprit with that toolkit, or install the wheel, which has one for CUDA 12 and one for 13");
}

llvm::Expected<int> run_nvcc(const invocation& call, const tool_options& options) {
  sim::services services;
  if (llvm::Error error = find_simulator(call, services)) return error;
  services.read_exemptions = [](llvm::StringRef text) {
    return [lines = exempt_lines(text)](unsigned line) { return lines.contains(line); };
  };
  services.run_nvcc = [&](const word_list& arguments) -> llvm::Expected<sim::nvcc_outcome> {
    llvm::Expected<launch_outcome> outcome = launch_with(call, arguments, options);
    if (!outcome) return outcome.takeError();
    return sim::nvcc_outcome{outcome->status, std::move(outcome->units)};
  };
  return sim::build(call.command.given, services);
}

/// The arguments of a host compiler's link, with the simulator in the place of cudart.
llvm::Expected<word_list> link_arguments(const compiler_command& command) {
  llvm::Expected<std::string> path = find_nvcc();
  if (!path) return path.takeError();
  llvm::Expected<invocation> nvcc = parse_invocation({*path}, 0);
  if (!nvcc) return nvcc.takeError();
  sim::services found;
  if (llvm::Error error = find_simulator(*nvcc, found)) return error;
  word_list words;
  for (const argument& a : command.arguments)
    if (!sim::names_cuda_runtime(a)) llvm::append_range(words, a.words);
  for (const std::string& option : sim::linker_options(found.library)) llvm::append_values(words, "-Xlinker", option);
  words.emplace_back("-lpthread");
  return words;
}

} // namespace

llvm::Expected<int> build_for_simulator(const invocation& call, const tool_options& options) {
  if (call.family == compiler_family::nvcc) return run_nvcc(call, options);
  const compiler_command& command = call.command;
  if (!command.inputs(argument_kind::cuda_source).empty())
    return failure("only nvcc can compile CUDA for the simulator, and this command runs '" + call.program.back() + "'");
  word_list arguments = command.given;
  if (command.last_phase == phase::link && llvm::any_of(command.arguments, sim::names_cuda_runtime))
    if (llvm::Error error = link_arguments(command).moveInto(arguments)) return error;
  llvm::Expected<launch_outcome> outcome = launch_with(call, arguments, options);
  if (!outcome) return outcome.takeError();
  return outcome->status;
}

} // namespace culprit::tool
