#include "tool/driver/enclosing_build.h"

#include "tool/command_line/outputs.h"
#include "tool/support/excludes.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

#include <cstdlib>

namespace culprit::tool {
namespace {

using checked_build::event;

std::string whole_path(llvm::StringRef path) { return real_path(absolute_path(path)); }

bool is_excluded(const std::string& path, const tool_options& options) {
  return llvm::any_of(options.rewrite.excludes, [&](const std::string& glob) {
    return excludes_file(llvm::cantFail(llvm::GlobPattern::create(glob)), path, whole_path(path));
  });
}

/// A library that was built without checks is a prebuilt library, and may be linked.
bool is_unmarked_object(const std::string& path, const std::string& mark) {
  std::uint64_t size = 0;
  return (path.ends_with(".o") || path.ends_with(".obj")) && !llvm::sys::fs::file_size(path, size) &&
         checked_build::device_code_in(path.c_str(), size, mark) == checked_build::device_code::unmarked;
}

} // namespace

llvm::Expected<build_log> read_build_log(const std::string& path) {
  llvm::Expected<std::string> text = read_file(path);
  if (!text) return text.takeError();
  build_log log;
  for (const llvm::StringRef entry : llvm::split(*text, '\0'))
    if (!entry.empty()) log[static_cast<event>(entry.front())].insert(entry.drop_front().str());
  return log;
}

const enclosing_build* enclosing_build::of_this_process() {
  static const std::optional<enclosing_build> found = []() -> std::optional<enclosing_build> {
    const auto variable = [](const char* name) { return llvm::sys::Process::GetEnv(name).value_or(""); };
    if (variable(checked_build::tool_variable).empty()) return std::nullopt;
    unsetenv(checked_build::tool_variable);
    enclosing_build build;
    build.options_ = variable(checked_build::options_variable);
    build.mark_ = variable(checked_build::mark_variable);
    build.log_ = variable(checked_build::log_variable);
    return build;
  }();
  return found ? &*found : nullptr;
}

llvm::Error enclosing_build::apply_options(tool_options& options) const {
  const word_list given = split_shell_words(options_);
  llvm::ArrayRef<std::string> words = given;
  return take_options(words, options);
}

llvm::Error enclosing_build::refuse_stale_objects(const compiler_command& command, const tool_options& options) const {
  if (command.last_phase > phase::device_link) return llvm::Error::success();
  for (const std::string& input : command.inputs(argument_kind::other_input)) {
    if (!is_unmarked_object(input, mark_) || is_excluded(input, options)) continue;
    llvm::Expected<build_log> log = read_build_log(log_);
    if (!log) return log.takeError();
    if (!(*log)[event::output].contains(whole_path(input)))
      return failure("'" + input + "' has device code without this build's checks, and the build did not remake it. " +
                     "Clean the build, or name the object with --exclude to link it as it is");
  }
  return llvm::Error::success();
}

void enclosing_build::add_to_log(const compiler_command& command, const tool_options& options,
                                 const word_list& fallen_back) const {
  if (command.last_phase == phase::other) return;
  const auto add = [&](event what, const std::string& path) {
    checked_build::add_to_log(log_.c_str(), what, whole_path(path));
  };
  for (const std::string& source : command.inputs(argument_kind::cuda_source)) {
    // PTX and cubins are loaded where no runtime reads their records.
    const bool is_checked = command.last_phase != phase::intermediate && !llvm::is_contained(fallen_back, source) &&
                            !is_excluded(source, options);
    add(is_checked ? event::checked_source : event::unchecked_source, source);
  }
  // A command such as `c++ -Wl,--version` has the form of a link, and writes nothing.
  for (const std::string& path : output_paths(command))
    if (llvm::sys::fs::exists(path)) add(event::output, path);
}

} // namespace culprit::tool
