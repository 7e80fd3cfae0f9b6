#include "tool/driver/batch.h"
#include "tool/driver/commands.h"
#include "tool/driver/notes.h"
#include "tool/driver/unit.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {
namespace {
namespace fs = llvm::sys::fs;

llvm::Error print_diff(const unit_result& unit) {
  for (const output_file& file : unit.files) {
    const bool is_new = file.original.empty();
    llvm::Expected<process_result> diff = run_process(
        {.words = {"diff", "--unified", "--text", "--label", is_new ? "/dev/null" : file.spelling, "--label",
                   is_new ? file.path : file.spelling, is_new ? "/dev/null" : file.original, "-"},
         .input = file.contents,
         .capture = true});
    if (!diff) return diff.takeError();
    if (diff->status > 1) return failure("diff failed: " + first_error(diff->err));
    llvm::outs() << diff->out;
  }
  return llvm::Error::success();
}

/// A header from an earlier run could hide the user's own. Only files that begin as rewritten ones do are removed.
void remove_stale_files(const unit_result& unit, const std::string& folder) {
  word_list stale;
  std::error_code error;
  for (fs::recursive_directory_iterator item(folder, error, false), end; item != end && !error; item.increment(error)) {
    const auto is_this = [&](const output_file& file) {
      return fs::equivalent(item->path(), folder + "/" + file.path);
    };
    if (item->type() != fs::file_type::regular_file || llvm::any_of(unit.files, is_this)) continue;
    if (llvm::expectedToOptional(read_file(item->path())).value_or("").starts_with("#line "))
      stale.push_back(item->path());
  }
  for (const std::string& path : stale) fs::remove(path);
}

class rewriter {
public:
  rewriter(std::string directory, bool shows_diff, bool strict)
      : directory_(std::move(directory)), shows_diff_(shows_diff), strict_(strict) {}

  /// Returns whether all went well.
  bool take(const job& task, const job_result& result) {
    if (!result.fault.empty()) return report_error(result.fault) == 0;
    const std::string losses =
        result.succeeded()
            ? describe_sites_left_alone(result.unit, strict_)
            : describe_fallback(task.source,
                                "not instrumented, because it could not be parsed: " + result.parse_failure, strict_);
    llvm::errs() << losses;
    if (strict_ && !losses.empty()) return false;
    llvm::Error error = shows_diff_ ? print_diff(result.unit) : write(task, result.unit);
    return !error || report_error(std::move(error)) == 0;
  }

private:
  /// The same on every run, and different for sources of one name, or a source that is compiled in several ways.
  std::string folder_for(const std::string& source) {
    std::string name = llvm::sys::path::stem(source).str() + "-" + digest(real_path(source)).substr(0, 8);
    if (const unsigned uses = ++uses_[name]; uses > 1) name += "-" + std::to_string(uses);
    return llvm::StringRef(directory_).rtrim('/').str() + "/" + name;
  }

  llvm::Error write(const job& task, const unit_result& unit) {
    const std::string source = absolute_path(task.source, task.call.directory);
    const std::string folder = folder_for(source);
    if (unit.files.empty()) {
      llvm::outs() << (task.call.directory == absolute_path(".") ? task.source : source) << '\n';
      return llvm::Error::success();
    }
    for (const output_file& file : unit.files) {
      const std::string target = folder + "/" + file.path;
      if (fs::exists(target) &&
          llvm::any_of(unit.inputs, [&](const std::string& input) { return fs::equivalent(input, target); }))
        return failure("will not write '" + target + "', which is one of the originals");
    }
    if (llvm::Error error = write_unit(unit, folder)) return error;
    remove_stale_files(unit, folder);
    llvm::outs() << folder << '/' << unit.files.front().path << '\n';
    return llvm::Error::success();
  }

  std::string directory_;
  bool shows_diff_, strict_;
  llvm::StringMap<unsigned> uses_;
};

} // namespace

llvm::Expected<int> rewrite_command(llvm::ArrayRef<std::string> words, tool_options options) {
  std::string directory;
  bool shows_diff = false;
  word_list rest;
  while (!words.empty()) {
    llvm::Expected<bool> taken = take_option(words, options);
    if (taken && !*taken) taken = take_value(words, "-o", directory);
    if (!taken) return taken.takeError();
    if (*taken) continue;
    const std::string& word = words.consume_front();
    if (word == "--diff")
      shows_diff = true;
    else
      rest.push_back(word);
  }
  llvm::Expected<batch> work = collect_jobs(rest);
  if (!work) return work.takeError();
  if (directory.empty() && !shows_diff) return failure("rewrite needs -o DIR, or --diff");

  rewriter out(directory, shows_diff, options.strict);
  tally counts;
  bool all_well = true;
  run_jobs(*work, options.rewrite, [&](const job& task, const job_result& result) {
    counts.add(result);
    all_well &= out.take(task, result);
    if (!options.hides_notes) note_dropped_asserts(task.source, result.unit);
  });
  if (work->from_database && !interrupted()) llvm::errs() << counts.summary();
  return all_well ? 0 : 1;
}

} // namespace culprit::tool
