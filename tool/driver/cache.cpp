#include "tool/driver/cache.h"

#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace culprit::tool {
namespace {
namespace fs = llvm::sys::fs;
using namespace std::chrono_literals;

constexpr std::uint64_t default_megabytes = 1024;
constexpr auto trim_interval = 5min;
/// Longer than a compiler needs to read a unit's files for the last of its architectures.
constexpr auto in_use_for = 1h;

bool is_usable(const std::string& folder) {
  return !fs::create_directories(folder, true, fs::owner_all) && fs::is_directory(folder) &&
         access(folder.c_str(), W_OK | X_OK) == 0;
}

std::string choose_folder() {
  llvm::SmallString<128> path(llvm::StringRef(std::getenv("CULPRIT_CACHE_DIR")));
  if (path.empty() && llvm::sys::path::cache_directory(path)) path += "/culprit";
  if (!path.empty() && is_usable(std::string(path))) return real_path(path);

  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, path);
  const std::string spare = (path + "/culprit-cache-" + llvm::Twine(geteuid())).str();
  // Another user could create this folder first and put code in it for us to compile, so it must be ours alone.
  fs::file_status status;
  const bool is_ours = is_usable(spare) && !fs::status(spare, status, /*follow=*/false) && fs::is_directory(status) &&
                       status.getUser() == geteuid() && !(status.permissions() & (fs::group_write | fs::others_write));
  return is_ours ? real_path(spare) : "";
}

struct entry {
  std::string path;
  llvm::sys::TimePoint<> used;
  std::uint64_t bytes;
};

entry measure(const std::string& path, const fs::basic_file_status& status) {
  entry result{path, status.getLastModificationTime(), status.getSize()};
  if (!fs::is_directory(status)) {
    result.used = std::max(result.used, status.getLastAccessedTime());
    return result;
  }
  std::error_code error;
  for (fs::recursive_directory_iterator file(path, error, false), end; file != end && !error; file.increment(error))
    if (const auto inner = file->status()) result.bytes += inner->getSize();
  return result;
}

} // namespace

const std::string& cache_folder() {
  static const std::string folder = choose_folder();
  return folder;
}

void mark_used(const llvm::Twine& entry) { utimensat(AT_FDCWD, entry.str().c_str(), nullptr, 0); }

void evict(llvm::StringRef folder, std::uint64_t bytes, std::chrono::seconds grace) {
  std::vector<entry> entries;
  std::uint64_t total = 0;
  for (const char* part : {"/results", "/units", "/probes", "/pch", "/builds"}) {
    std::error_code error;
    for (fs::directory_iterator item(folder + part, error, false), end; item != end && !error; item.increment(error))
      if (const auto status = item->status()) total += entries.emplace_back(measure(item->path(), *status)).bytes;
  }
  llvm::sort(entries, [](const entry& a, const entry& b) { return a.used < b.used; });
  const auto newest = std::chrono::system_clock::now() - grace;
  for (const entry& old : entries) {
    if (total <= bytes || old.used > newest) break;
    if (fs::remove(old.path)) fs::remove_directories(old.path);
    total -= old.bytes;
  }
}

void trim_cache() {
  const std::string stamp = cache_folder() + "/trimmed";
  fs::file_status last;
  if (!fs::status(stamp, last) && last.getLastModificationTime() + trim_interval > std::chrono::system_clock::now())
    return;
  llvm::consumeError(write_file(stamp, ""));
  mark_used(stamp);

  std::uint64_t megabytes = default_megabytes;
  const llvm::StringRef setting = std::getenv("CULPRIT_CACHE_MB");
  if (!setting.empty() && setting.getAsInteger(10, megabytes))
    llvm::errs() << "culprit: warning: CULPRIT_CACHE_MB is '" << setting << "', which is not a number\n";
  evict(cache_folder(), megabytes << 20, in_use_for);
}

} // namespace culprit::tool
