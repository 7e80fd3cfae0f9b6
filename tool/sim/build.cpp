#include "tool/sim/build.h"

#include "tool/command_line/nvcc_command.h"
#include "tool/sim/device_code.h"
#include "tool/sim/refusals.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <cstdlib>

namespace culprit::tool::sim {
namespace {

using name_list = std::initializer_list<llvm::StringRef>;

bool is_one_of(const argument& a, name_list options) {
  return a.kind == argument_kind::option && llvm::is_contained(options, a.name);
}
bool is_source(const argument& a) {
  return a.kind == argument_kind::cuda_source || a.kind == argument_kind::host_source;
}

/// The simulator's library takes the place of these.
bool is_cuda_runtime(llvm::StringRef library) {
  return llvm::is_contained<llvm::StringRef>({"cudart", "cudart_static", "cudadevrt", "cuda"}, library);
}

/// The options that pick real GPUs, or tune the code for them.
bool is_for_hardware(const argument& a) {
  return names_cuda_runtime(a) ||
         is_one_of(a, {"gpu-architecture", "gpu-code", "generate-code", "cudart", "cudadevrt", "dlink-time-opt", "lto",
                       "gen-opt-lto", "compress-mode", "fatbin-options", "no-compress", "no-device-link", "sanitize"});
}

class builder {
public:
  builder(const compiler_command& command, const std::string& scratch, const services& with)
      : command_(command), scratch_(scratch), with_(with) {}

  llvm::Expected<int> run() {
    switch (command_.last_phase) {
    case phase::object: return compile_only();
    case phase::device_link: return write_empty_object();
    case phase::archive:
    case phase::link: return compile_and_combine();
    case phase::intermediate:
    case phase::other: break;
    }
    word_list words = options_except({});
    for (const argument& a : command_.arguments)
      if (a.is_input()) words.push_back(a.name);
    return run_nvcc(words);
  }

private:
  /// The options, as changed for the simulator.
  word_list options_except(name_list left_out) const {
    word_list words{"-arch=compute_75", "-code=compute_75", "-Xfatbin=-compress=false"};
    // -G has line information of its own, and nvcc warns if both are asked for.
    if (!command_.has("device-debug") && !command_.has("generate-line-info")) words.emplace_back("-lineinfo");
    for (const argument& a : command_.arguments) {
      if (a.is_input() || is_for_hardware(a) || is_one_of(a, left_out)) continue;
      if (!is_one_of(a, {"library"})) {
        llvm::append_range(words, a.words);
        continue;
      }
      for (const std::string& library : a.values)
        if (!is_cuda_runtime(library)) words.push_back("-l" + library);
    }
    // The PTX could not be found in an object that holds the host compiler's own intermediate code.
    words.emplace_back("-Xcompiler=-fno-lto");
    return words;
  }

  llvm::Expected<int> run_nvcc(const word_list& words) const {
    llvm::Expected<nvcc_outcome> outcome = with_.run_nvcc(words);
    if (!outcome) return outcome.takeError();
    return outcome->status;
  }

  std::string host_compiler() const {
    const std::string chosen =
        command_.value("compiler-bindir", llvm::sys::Process::GetEnv("NVCC_CCBIN").value_or("g++"));
    return llvm::sys::fs::is_directory(chosen) ? chosen + "/g++" : chosen;
  }

  bool asks_for_debugging() const {
    const auto is_debug_flag = [](const std::string& word) { return word.starts_with("-g") && word != "-g0"; };
    return command_.has("device-debug") || command_.has("debug") || llvm::any_of(host_words(command_), is_debug_flag);
  }

  std::string in_output_directory(const llvm::Twine& file) const {
    const std::string directory = command_.value("output-directory");
    return directory.empty() ? file.str() : (directory + "/" + file).str();
  }

  /// `words` make `object` from `source`. Leaves no object if the simulator could not run it.
  llvm::Expected<int> compile(const word_list& words, const std::string& source, const std::string& object) const {
    llvm::Expected<nvcc_outcome> outcome = with_.run_nvcc(words);
    if (!outcome) return outcome.takeError();
    if (outcome->status != 0 || !llvm::sys::fs::is_regular_file(object)) return outcome->status;
    const compiled_unit unit{
        source, object, std::move(outcome->units), host_compiler(), command_.has("device-debug"), asks_for_debugging()};
    llvm::Expected<std::vector<refusal>> refusals = add_device_code(unit, scratch_, with_);
    if (refusals && refusals->empty()) return 0;
    std::ignore = llvm::sys::fs::remove(object);
    if (!refusals)
      return failure("cannot build " + source + " for the simulator: " + llvm::toString(refusals.takeError()));
    print_refusals(*refusals, source);
    return 1;
  }

  llvm::Expected<int> compile_only() const {
    const auto sources = llvm::to_vector(llvm::make_filter_range(command_.arguments, is_source));
    if (sources.empty()) return failure("there is no source file to compile");
    if (sources.size() > 1 && command_.has("output-file"))
      return failure("-o names one object, but there are several sources");
    for (const argument& source : sources) {
      word_list words = options_except({});
      words.push_back(source.name);
      const std::string object =
          command_.value("output-file", in_output_directory(llvm::sys::path::stem(source.name) + ".o"));
      if (llvm::Expected<int> status = compile(words, source.name, object); !status || *status != 0) return status;
    }
    return 0;
  }

  /// The host's linker joins relocatable device code, so a device link has nothing to add.
  llvm::Expected<int> write_empty_object() const {
    const std::string source = scratch_ + "/device_link.c";
    if (llvm::Error error = write_file(source, "")) return error;
    return run_nvcc({"-ccbin", host_compiler(), "-c", source, "-o",
                     command_.value("output-file", in_output_directory("a_dlink.o"))});
  }

  llvm::Expected<int> compile_and_combine() const {
    if (const std::vector<refusal> refusals = refuse_libraries(command_); !refusals.empty()) {
      print_refusals(refusals, "culprit");
      return 1;
    }
    word_list words = options_except({"x"});
    for (const auto& [index, input] : llvm::enumerate(command_.arguments)) {
      if (!input.is_input() || is_for_hardware(input)) continue;
      words.push_back(input.name);
      if (!is_source(input)) continue;
      words.back() = (scratch_ + "/" + llvm::Twine(index) + "_" + llvm::sys::path::stem(input.name) + ".o").str();
      word_list compile_words = options_except(
          {"output-file", "output-directory", "link", "lib", "relocatable-link", "run", "run-args", "shared"});
      llvm::append_values(compile_words, "-c", input.name, "-o", words.back());
      if (llvm::Expected<int> status = compile(compile_words, input.name, words.back()); !status || *status != 0)
        return status;
    }
    if (command_.last_phase == phase::link) llvm::append_range(words, link_words());
    return run_nvcc(words);
  }

  word_list link_words() const {
    word_list words{"--no-device-link", "-cudart", "none", "-cudadevrt", "none", "-lpthread"};
    for (const std::string& option : linker_options(with_.library))
      llvm::append_values(words, "-Xlinker", nvcc_shell_item(option));
    return words;
  }

  const compiler_command& command_;
  const std::string& scratch_;
  const services& with_;
};

} // namespace

bool names_cuda_runtime(const argument& a) {
  if (is_one_of(a, {"library"})) return llvm::all_of(a.values, is_cuda_runtime);
  const llvm::StringRef file = llvm::sys::path::filename(a.name);
  return a.kind == argument_kind::other_input && file.starts_with("lib") &&
         is_cuda_runtime(file.drop_front(3).split('.').first);
}

// The whole archive is linked, because the checking runtime's references to it are weak, and those pull nothing from an archive.
word_list linker_options(const std::string& library) {
  return {"--whole-archive", library, "--no-whole-archive", "-z", "nodelete"};
}

llvm::Expected<int> build(const std::vector<std::string>& args, const services& with) {
  llvm::Expected<compiler_command> command = parse_nvcc_command(args, nvcc_environment::of_this_process());
  if (!command) return command.takeError();
  // They are part of the command now. Left in place, nvcc would read them again, architectures and all.
  for (const char* flags : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) unsetenv(flags);
  llvm::Expected<scratch_folder> scratch = scratch_folder::create();
  if (!scratch) return scratch.takeError();
  return builder(*command, scratch->path(), with).run();
}

} // namespace culprit::tool::sim
