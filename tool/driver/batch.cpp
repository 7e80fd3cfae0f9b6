#include "tool/driver/batch.h"

#include "tool/driver/request.h"
#include "tool/driver/unit.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "clang/Tooling/JSONCompilationDatabase.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/ThreadPool.h"

namespace culprit::tool {
namespace {

using clang::tooling::CompileCommand;

llvm::Expected<std::vector<CompileCommand>> read_database(std::string path) {
  if (llvm::sys::fs::is_directory(path)) path += "/compile_commands.json";
  llvm::Expected<std::string> text = read_file(path);
  if (!text) return text.takeError();
  const std::string prefix = "'" + path + "' is not a compile database: ";
  // Clang reads it as YAML, which lets some broken files through and prints its own errors for others.
  if (auto json = llvm::json::parse(llvm::json::isUTF8(*text) ? *text : llvm::json::fixUTF8(*text)); !json)
    return failure(prefix + llvm::toString(json.takeError()));
  std::string why;
  const auto database =
      clang::tooling::JSONCompilationDatabase::loadFromBuffer(*text, why, clang::tooling::JSONCommandLineSyntax::Gnu);
  if (!database) return failure(prefix + why);
  return database->getAllCompileCommands();
}

/// Empty if the entry compiles something other than CUDA.
std::optional<job> job_for(const CompileCommand& entry, const word_list& extra_flags) {
  word_list words = entry.CommandLine;
  const auto compiler = find_compiler(words);
  llvm::append_range(words, extra_flags);
  llvm::Expected<invocation> call = compiler ? parse_invocation(words, *compiler, entry.Directory)
                                             : failure("its command names no compiler that culprit knows");
  if (!call) {
    std::string why = llvm::toString(call.takeError());
    const bool is_cuda =
        entry.Filename.ends_with(".cu") || (compiler && family_of(words[*compiler]) == compiler_family::nvcc);
    if (!is_cuda) return std::nullopt;
    return job{entry.Filename, {.directory = entry.Directory}, "'" + entry.Filename + "': " + why};
  }
  const std::string wanted = real_path(absolute_path(entry.Filename, call->directory));
  for (const std::string& source : call->command.inputs(argument_kind::cuda_source))
    if (real_path(absolute_path(source, call->directory)) == wanted) return job{source, *call, {}};
  return std::nullopt;
}

llvm::Expected<batch> jobs_from_database(const std::string& path, const compiler_command& given) {
  llvm::Expected<std::vector<CompileCommand>> entries = read_database(path);
  if (!entries) return entries.takeError();
  word_list files, flags;
  for (const argument& a : given.arguments)
    if (a.index) llvm::append_range(a.is_input() ? files : flags, a.words);

  batch work{{}, true};
  for (const CompileCommand& entry : *entries)
    if (std::optional<job> next = job_for(entry, flags)) work.jobs.push_back(std::move(*next));
  if (files.empty()) {
    if (work.jobs.empty()) return failure("the compile database '" + path + "' has no CUDA entry");
    return work;
  }

  const std::vector<job> all = std::exchange(work.jobs, {});
  for (const std::string& file : files) {
    const std::size_t before = work.jobs.size();
    llvm::copy_if(all, std::back_inserter(work.jobs), [wanted = real_path(absolute_path(file))](const job& j) {
      return real_path(absolute_path(j.source, j.call.directory)) == wanted;
    });
    if (work.jobs.size() == before)
      work.jobs.push_back({file, {}, "'" + file + "' has no CUDA entry in the compile database '" + path + "'"});
  }
  return work;
}

llvm::Expected<batch> jobs_from_files(invocation call) {
  const compiler_command& command = call.command;
  const bool forwards = command.has("forward-unknown-to-host-compiler") || command.has("forward-unknown-opts");
  batch work;
  for (const argument& a : command.arguments) {
    if (a.kind == argument_kind::unknown && !forwards && !a.words.front().starts_with("-cl-"))
      return failure("unknown option '" + a.words.front() + "'");
    if (!a.is_input()) continue;
    job& next = work.jobs.emplace_back(job{a.name, call, {}});
    if (is_opencl_source(a.name)) continue;
    if (a.kind != argument_kind::cuda_source)
      next.fault = "'" + a.name + "' is neither a .cu nor a .cl file; -x cu makes it CUDA";
    else if (llvm::Expected<std::string> nvcc = find_nvcc())
      next.call.program = {*nvcc};
    else
      next.fault = llvm::toString(nvcc.takeError());
  }
  if (work.jobs.empty()) return failure("no input files; name some, or a compile database with -p");
  return work;
}

job_result run_job(const job& task, const rewrite_options& options) {
  job_result result;
  result.fault = task.fault;
  if (!task.fault.empty()) return result;
  const bool is_here = task.call.directory == absolute_path(".");
  llvm::Error unreadable =
      read_file(is_here ? task.source : absolute_path(task.source, task.call.directory)).takeError();
  llvm::Expected<unit_request> request =
      unreadable ? std::move(unreadable) : make_request(task.call, task.source, options);
  if (!request)
    result.fault = llvm::toString(request.takeError());
  else if (llvm::Expected<unit_result> unit = obtain_unit(*request))
    result.unit = std::move(*unit);
  else
    result.parse_failure = llvm::toString(unit.takeError());
  return result;
}

} // namespace

llvm::Expected<batch> collect_jobs(llvm::ArrayRef<std::string> words) {
  std::string database;
  word_list rest{"nvcc"};
  while (!words.empty()) {
    llvm::Expected<bool> taken = take_value(words, "-p", database);
    if (!taken) return taken.takeError();
    if (!*taken) rest.push_back(words.consume_front());
  }
  llvm::Expected<invocation> call = parse_invocation(rest, 0);
  if (!call) return call.takeError();
  return database.empty() ? jobs_from_files(std::move(*call)) : jobs_from_database(database, call->command);
}

void run_jobs(const batch& work, const rewrite_options& options,
              llvm::function_ref<void(const job&, const job_result&)> use) {
  llvm::DefaultThreadPool pool;
  std::vector<std::shared_future<job_result>> results;
  for (const job& task : work.jobs)
    results.push_back(pool.async([&] { return interrupted() ? job_result{} : run_job(task, options); }));

  const bool shows_progress = work.jobs.size() > 1 && llvm::sys::Process::StandardErrIsDisplayed();
  for (const auto& [index, task, result] : llvm::enumerate(work.jobs, results)) {
    if (shows_progress)
      llvm::errs() << llvm::formatv("[{0}/{1}] {2}", index + 1, work.jobs.size(),
                                    llvm::StringRef(task.source).take_back(60));
    result.wait();
    if (shows_progress) llvm::errs() << "\r\x1b[K";
    if (interrupted()) return;
    use(task, std::exchange(result, {}).get());
    llvm::outs().flush();
  }
}

void tally::add(const job_result& result) {
  ++files;
  failed += !result.succeeded();
  for (const listed_site& site : result.unit.sites) {
    instrumented += site.status == site_status::instrumented;
    compiled_out += site.status == site_status::compiled_out;
    left_alone += site.status == site_status::left_alone;
  }
}

std::string tally::summary() const {
  return llvm::formatv("culprit: {0} file{1}, {2} failed; {3} site{4} instrumented, {5} compiled out, {6} left alone\n",
                       files, files == 1 ? "" : "s", failed, instrumented, instrumented == 1 ? "" : "s", compiled_out,
                       left_alone);
}

} // namespace culprit::tool
