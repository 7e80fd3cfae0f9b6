// Appends reports to the report file.
#include "runtime/report/report.h"
#include "runtime/support/log.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace culprit::runtime {
namespace {

/// Returns errno, or 0.
int append_line(const std::string& path, const std::string& line) {
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  // Appending is atomic on a local disk. The lock covers pipes, short writes and network file systems.
  flock(file, LOCK_EX);
  int error = 0;
  for (size_t written = 0; written < line.size() && !error;) {
    const ssize_t count = write(file, line.data() + written, line.size() - written);
    if (count >= 0)
      written += count;
    else if (errno != EINTR)
      error = errno;
  }
  // A child that was forked meanwhile shares the lock, so closing the file would not free it.
  flock(file, LOCK_UN);
  close(file);
  return error;
}

} // namespace

void write_report(const failure_report& report) {
  std::string path = report_path();
  if (path.empty()) return;
  for (size_t at = path.find("%p"); at != std::string::npos; at = path.find("%p", at))
    path.replace(at, 2, std::to_string(getpid()));
  const int error = append_line(path, report_json(report) + "\n");
  static constinit std::atomic<bool> has_complained = false;
  if (error && !has_complained.exchange(true))
    log(log_level::silent, "cannot write the report file " + path + ": " + std::strerror(error));
}

} // namespace culprit::runtime
