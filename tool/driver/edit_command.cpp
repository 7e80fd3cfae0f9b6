#include "tool/driver/edit_command.h"

#include "tool/command_line/nvcc_command.h"
#include "tool/driver/enclosing_build.h"
#include "tool/driver/link.h"
#include "tool/driver/request.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {
namespace {

const replacement* replacement_of(const argument& a, llvm::ArrayRef<replacement> replaced) {
  if (a.kind != argument_kind::cuda_source) return nullptr;
  const auto* found = llvm::find_if(replaced, [&](const replacement& r) { return r.source == a.name; });
  return found == replaced.end() ? nullptr : found;
}

bool is_one_of(const argument& a, std::initializer_list<llvm::StringRef> options) {
  return a.kind == argument_kind::option && llvm::is_contained(options, a.name);
}

bool runs_program(const argument& a) { return is_one_of(a, {"run", "run-args"}); }

/// nvcc 13 defines no macro that says so.
bool has_fast_division(const compiler_command& command) {
  return command.value("prec-div", command.has("use_fast_math") ? "false" : "true") == "false";
}

void add_header_options(const invocation& call, const installation& parts, word_list& words) {
  words.push_back("-I" +
                  (call.family == compiler_family::nvcc ? nvcc_list_item(parts.include_dir) : parts.include_dir));
  // PTX, a cubin or a fat binary is loaded by some other program, where no runtime reads its records.
  if (call.command.last_phase == phase::intermediate) words.emplace_back("-DCULPRIT_NEVER_BOUND");
  if (has_fast_division(call.command)) words.emplace_back("-DCULPRIT_FAST_DIVISION");
  const enclosing_build* const build = enclosing_build::of_this_process();
  if (build && !call.command.inputs(argument_kind::cuda_source).empty())
    words.push_back("-DCULPRIT_MARK=m" + build->mark());
}

/// `#line` gives every line its original's name, but debug information also names the file that was compiled, which is the copy.
void add_original_names(const invocation& call, llvm::ArrayRef<replacement> replaced, word_list& words) {
  const bool is_nvcc = call.family == compiler_family::nvcc;
  const auto asks_for_debug = [](const std::string& word) { return word.starts_with("-g"); };
  if (call.command.has("debug") || llvm::any_of(host_words(call.command), asks_for_debug)) {
    for (const replacement& r : replaced) {
      const std::string map = "-fdebug-prefix-map=" + r.path() + "=" + r.source;
      if (!is_nvcc)
        words.push_back(map);
      else if (nvcc_can_quote(map))
        words.push_back("-Xcompiler=" + nvcc_shell_item(map));
    }
  }
  if (!is_nvcc) return;
  // nvcc hashes this path into the names of kernels in unnamed namespaces, and writes it into the device's debug
  // information. The options hold for every source of a command, so they are right only where there is one.
  if (replaced.size() != 1 || call.command.inputs(argument_kind::cuda_source).size() != 1) return;
  const std::string& source = replaced.front().source;
  const std::string path = real_path(absolute_path(source, call.directory));
  if (!nvcc_can_quote(source + path)) return;
  const std::string names =
      nvcc_shell_item("--orig_src_file_name=" + source) + "," + nvcc_shell_item("--orig_src_path_name=" + path);
  llvm::append_values(words, "-Xcudafe=" + names, "-Xcicc=" + names);
}

/// The start of a command to which every argument will be added, those from options files and from NVCC_PREPEND_FLAGS and
/// NVCC_APPEND_FLAGS too. Those variables are unset, or nvcc would read their flags twice.
process expanded_command(const word_list& program) {
  return {.words = program, .unset = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}};
}

} // namespace

process edit_command(const invocation& call, llvm::ArrayRef<replacement> replaced, const installation& parts) {
  const compiler_command& command = call.command;
  const bool compiles = command.last_phase != phase::other;
  const bool edits_in_place = llvm::none_of(command.arguments, [&](const argument& a) {
    return (replacement_of(a, replaced) && !a.index) || (compiles && runs_program(a));
  });

  process result = edits_in_place ? process{call.program} : expanded_command(call.program);
  word_list& words = result.words;
  if (edits_in_place) llvm::append_range(words, command.given);
  for (const argument& a : command.arguments) {
    const replacement* stand_in = replacement_of(a, replaced);
    if (edits_in_place && stand_in) words[call.program.size() + *a.index] = stand_in->path();
    if (!edits_in_place && !runs_program(a))
      llvm::append_range(words, stand_in ? word_list{stand_in->path()} : a.words);
  }

  const bool has_sources =
      !command.inputs(argument_kind::cuda_source).empty() || !command.inputs(argument_kind::host_source).empty();
  if (has_sources) add_header_options(call, parts, words);
  add_original_names(call, replaced, words);
  if (command.last_phase == phase::link && llvm::any_of(command.arguments, std::mem_fn(&argument::is_input)))
    llvm::append_range(words, runtime_link_words(call, parts.runtime_library()));
  return result;
}

process trial_command(const invocation& call, const std::string& source, const std::string& path,
                      const installation& parts, const std::string& object, trial_scope scope) {
  process result = expanded_command({call.program.back()});
  const bool skips_host = scope == trial_scope::device_code && call.command.last_phase <= phase::object;
  word_list& words = result.words;
  for (const argument& a : call.command.arguments) {
    if (a.kind == argument_kind::cuda_source && a.name == source) words.push_back(path);
    if (skips_host && a.name == "device-c") words.push_back("-rdc=true");
    if (a.is_input() || runs_program(a) || (skips_host && is_one_of(a, {"compile", "device-c", "device-w"}))) continue;
    if (is_one_of(a, {"output-file", "output-directory", "dependency-output", "dependency-target-name",
                      "generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile",
                      "generate-dependency-targets", "link", "lib", "device-link", "relocatable-link", "library",
                      "library-path", "linker-options", "keep", "save-temps"}))
      continue;
    llvm::append_range(words, a.words);
  }
  if (skips_host || call.command.last_phase < phase::object) words.push_back(skips_host ? "-fatbin" : "-c");
  add_header_options(call, parts, words);
  llvm::append_values(words, "-o", object);
  return result;
}

} // namespace culprit::tool
