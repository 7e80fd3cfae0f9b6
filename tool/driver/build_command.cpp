// `culprit build`: runs a command so that whatever it compiles is checked. common/checked_build.h says how.
#include "tool/driver/commands.h"
#include "tool/driver/enclosing_build.h"
#include "tool/driver/installation.h"
#include "tool/driver/toolchain.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <cstdlib>

namespace culprit::tool {
namespace {

using checked_build::event;

std::string variable(const char* name) { return llvm::sys::Process::GetEnv(name).value_or(""); }
void set_variable(const char* name, const llvm::Twine& value) { setenv(name, value.str().c_str(), 1); }

void append_to_variable(const char* name, const llvm::Twine& item) {
  const std::string earlier = variable(name);
  set_variable(name, earlier.empty() ? item : earlier + ":" + item);
}

llvm::Error preload_into_children() {
  std::string library = installation::of_this_process().preload_library();
  const int file = open(library.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return llvm::createFileError(library, llvm::errnoAsErrorCode());
  // LD_PRELOAD has no way to quote these characters. The file stays open, so that this other name for it lasts.
  if (library.find_first_of(" :$") != library.npos)
    library = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
  append_to_variable("LD_PRELOAD", library);
  // Otherwise a program with AddressSanitizer, which the build may run, refuses to start after any other library.
  append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
  return llvm::Error::success();
}

/// These tools cannot tell a checked result from an unchecked one, so each is kept from reusing what the other kind of build left.
llvm::Error keep_caches_apart(const std::string& scratch, const std::string& mark) {
  for (const char* name : {"PIP_NO_CACHE_DIR", "UV_NO_CACHE", "SCCACHE_NO_CACHE"}) set_variable(name, "1");

  llvm::SmallString<256> extensions(variable("TORCH_EXTENSIONS_DIR"));
  if (extensions.empty() && llvm::sys::path::cache_directory(extensions)) extensions += "/torch_extensions";
  if (!extensions.empty()) set_variable("TORCH_EXTENSIONS_DIR", extensions + "/culprit-" + mark);

  // setuptools reads one such file, so the user's own is left in place.
  if (!variable("DIST_EXTRA_CONFIG").empty()) return llvm::Error::success();
  set_variable("DIST_EXTRA_CONFIG", scratch + "/setuptools.cfg");
  return write_file(scratch + "/setuptools.cfg", "[build]\nbuild_base = build/culprit\n[build_ext]\nforce = 1\n");
}

/// Returns the path of the log.
llvm::Expected<std::string> prepare_environment(const std::string& scratch, const word_list& options) {
  const installation& parts = installation::of_this_process();
  const std::string log = scratch + "/log", option_text = join_shell_words(options);
  if (llvm::Error error = write_file(log, "")) return error;
  struct stat status{};
  if (stat(log.c_str(), &status) != 0) return llvm::createFileError(log, llvm::errnoAsErrorCode());

  const std::string mark = digest(parts.identity + option_text).substr(0, 16);
  set_variable(checked_build::tool_variable, parts.executable);
  set_variable(checked_build::options_variable, option_text);
  set_variable(checked_build::mark_variable, mark);
  set_variable(checked_build::log_variable, log);
  set_variable(checked_build::start_variable, llvm::Twine(checked_build::modification_time(status)));
  if (llvm::Error error = preload_into_children()) return error;
  if (llvm::Error error = keep_caches_apart(scratch, mark)) return error;
  return log;
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? " was" : "s were");
}

std::string describe_count(build_log& log) {
  std::string text = counted(log[event::checked_source].size(), "CUDA source") + " checked";
  if (const std::size_t unchecked = log[event::unchecked_source].size())
    text += ", and " + std::to_string(unchecked) + " compiled without checks";
  if (log[event::checked_source].empty() && !log[event::marked_file].empty())
    text += "; what an earlier build checked with the same options is up to date";
  return text;
}

std::string likely_cause(build_log& log) {
  if (!log[event::unchecked_source].empty())
    return "each was excluded, was compiled only to PTX or a cubin, or has a warning above that says why";
  if (llvm::Error error = find_nvcc().takeError()) return llvm::toString(std::move(error));
  if (!log[event::output].empty())
    return "the command compiled no CUDA source. The build may have turned CUDA off, or be up to date; if so, clean it";
  return "the command ran no compiler. It may only configure, install a package that is prebuilt or already there, or "
         "clear the environment of what it runs. If the build is up to date, clean it";
}

} // namespace

llvm::Expected<int> build_command(llvm::ArrayRef<std::string> words, tool_options options) {
  if (llvm::Error error = take_options(words, options)) return error;
  if (!words.empty() && words.front() == "--") words = words.drop_front();
  if (options.target == run_target::gpu) return failure("--gpu is an option of `run`");
  if (words.empty()) return failure("build needs a command, as in `culprit build -- make`");

  llvm::Expected<scratch_folder> scratch = scratch_folder::create();
  if (!scratch) return scratch.takeError();
  llvm::Expected<std::string> log_path = prepare_environment(scratch->path(), spell_options(options));
  if (!log_path) return log_path.takeError();
  llvm::Expected<process_result> done = run_process({words.vec()});
  if (!done) return done.takeError();
  if (was_stopped(done->status)) return done->status;

  llvm::Expected<build_log> log = read_build_log(*log_path);
  if (!log) return log.takeError();
  const bool has_checked = !(*log)[event::checked_source].empty() || !(*log)[event::marked_file].empty();
  if (done->status == 0 && !has_checked) return failure("no CUDA source was checked: " + likely_cause(*log));
  if (done->status == 0) {
    llvm::errs() << "culprit: " << describe_count(*log) << '\n';
  } else if (llvm::Error no_nvcc = has_checked ? llvm::Error::success() : find_nvcc().takeError()) {
    report_error("the command failed, and no CUDA source was checked: " + llvm::toString(std::move(no_nvcc)));
  } else {
    report_error("the command failed after " + counted((*log)[event::checked_source].size(), "CUDA source") +
                 " checked");
  }
  return done->status;
}

} // namespace culprit::tool
