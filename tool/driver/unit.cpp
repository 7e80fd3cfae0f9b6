#include "tool/driver/unit.h"

#include "tool/driver/cache.h"
#include "tool/driver/installation.h"
#include "tool/driver/instrument.h"
#include "tool/driver/serialize.h"
#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/process.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"

#include <cstring>
#include <sys/stat.h>

namespace culprit::tool {
namespace {

using llvm::sys::Process;
using moment = std::chrono::system_clock::time_point;

std::string contents_digest(const std::string& path) {
  llvm::Expected<std::string> contents = read_file(path);
  return digest(contents ? *contents : llvm::toString(contents.takeError()));
}

/// The source's own text is in the key, so that going back to an earlier version of it finds that version's result.
std::string entry_for(const unit_request& request) {
  std::string key = installation::of_this_process().identity + serialize(request);
  key += contents_digest(absolute_path(request.source, request.directory));
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) key += Process::GetEnv(variable).value_or("") + '\n';
  return cache_folder() + "/results/" + digest(key);
}

/// A digest of everything that `result` depends on, and of its own bytes, which a full disk or a crash may have damaged.
std::string fingerprint(const unit_result& result, llvm::StringRef bytes) {
  std::string facts = digest(bytes);
  for (const std::string& path : result.inputs) facts += contents_digest(path);
  for (const std::string& path : result.absent) facts += llvm::sys::fs::is_regular_file(path) ? '+' : '-';
  return digest(facts);
}

std::optional<unit_result> load(const std::string& entry) {
  const std::optional<std::string> stored = llvm::expectedToOptional(read_file(entry));
  if (!stored) return std::nullopt;
  const auto [expected, bytes] = llvm::StringRef(*stored).split('\n');
  std::optional<unit_result> result = deserialize_result(bytes);
  if (!result || fingerprint(*result, bytes) != expected) return std::nullopt;
  mark_used(entry);
  return result;
}

bool changed_since(const std::string& path, moment start) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 &&
         llvm::sys::toTimePoint(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >= start;
}

void store(const std::string& entry, const unit_result& result, moment start) {
  const std::string bytes = serialize(result);
  const std::string facts = fingerprint(result, bytes);
  // A file that was saved during the parse would pair the old text's result with the new text's digest.
  const auto changed = [&](const std::string& path) { return changed_since(path, start); };
  if (llvm::any_of(result.inputs, changed) || llvm::any_of(result.absent, changed)) return;
  if (llvm::Error error = write_file(entry, facts + '\n' + bytes)) trace(llvm::toString(std::move(error)));
}

llvm::Expected<unit_result> ask_worker(const unit_request& request) {
  llvm::Expected<process_result> done =
      run_process({.words = {"/proc/self/exe", worker_command.str()}, .input = serialize(request), .capture = true});
  if (!done) return done.takeError();
  if (!done->err.empty()) trace(done->err);
  if (done->status < 0) return failure(llvm::Twine("the parser was ended by a signal: ") + strsignal(-done->status));
  if (done->status > 0) return failure(llvm::StringRef(done->err).trim().split('\n').first);
  std::optional<unit_result> result = deserialize_result(done->out);
  if (!result) return failure("the parser's answer was cut short");
  return std::move(*result);
}

} // namespace

llvm::Expected<unit_result> obtain_unit(const unit_request& request) {
  // For debuggers and profilers.
  if (Process::GetEnv("CULPRIT_IN_PROCESS")) return instrument(request);
  if (cache_folder().empty()) return ask_worker(request);

  const std::string entry = entry_for(request);
  if (std::optional<unit_result> known = load(entry)) {
    trace("cache hit for " + request.source);
    return std::move(*known);
  }
  trace("cache miss for " + request.source);
  const moment start = std::chrono::system_clock::now();
  llvm::Expected<unit_result> result = ask_worker(request);
  if (result) store(entry, *result, start);
  trim_cache();
  return result;
}

int serve_request() {
  const auto bytes = llvm::MemoryBuffer::getSTDIN();
  const std::optional<unit_request> request = bytes ? deserialize_request((*bytes)->getBuffer()) : std::nullopt;
  if (!request) return report_error(worker_command + " is for culprit's own use");
  llvm::Expected<unit_result> result = instrument(*request);
  if (!result) {
    llvm::errs() << llvm::toString(result.takeError()) << '\n';
    return 1;
  }
  llvm::outs() << serialize(*result);
  return 0;
}

llvm::Error write_unit(const unit_result& unit, llvm::StringRef folder) {
  for (const output_file& file : llvm::reverse(unit.files))
    if (llvm::Error error = write_file(folder + "/" + file.path, file.contents)) return error;
  return llvm::Error::success();
}

llvm::Expected<std::string> stage_unit(const unit_result& unit) {
  if (cache_folder().empty()) return failure("no cache folder can be written; set CULPRIT_CACHE_DIR");
  std::string key;
  for (const output_file& file : unit.files) key += digest(file.path) + digest(file.original) + digest(file.contents);
  const std::string folder = cache_folder() + "/units/" + digest(key);
  mark_used(folder);
  if (llvm::Error error = write_unit(unit, folder)) return error;
  return folder;
}

} // namespace culprit::tool
