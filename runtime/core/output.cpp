// Where reports go: stderr, the report file, and exceptions.
#include "runtime/core/report.h"
#include "runtime/core/shared.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <typeinfo>
#include <unistd.h>

namespace culprit::runtime {
namespace {

struct output_state {
  std::atomic<bool> has_complained = false;
};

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
  close(file);
  return error;
}

template <class Class> void throw_if_named(const char* name, const std::shared_ptr<const failure_report>& report) {
  if (report->type == name) throw Class(report);
}

} // namespace

void log(log_level level, const std::string& text) {
  if (options().log >= level) std::fputs(("culprit: " + text + "\n").c_str(), stderr);
}

void write_report(const failure_report& report) {
  std::string path = report_path();
  if (path.empty()) return;
  for (size_t at = path.find("%p"); at != std::string::npos; at = path.find("%p", at))
    path.replace(at, 2, std::to_string(getpid()));
  const int error = append_line(path, report_json(report) + "\n");
  if (error && !shared<output_state, shared_slot::output>().has_complained.exchange(true))
    log(log_level::silent, "cannot write the report file " + path + ": " + std::strerror(error));
}

void throw_report(const std::shared_ptr<const failure_report>& report) {
#define CULPRIT_CLASS(name) throw_if_named<culprit::name>(#name, report);
  CULPRIT_CLASS(assertion_error)
  CULPRIT_CLASS(trap_error)
  CULPRIT_CLASS(bounds_error)
  CULPRIT_CLASS(device_launch_error)
  CULPRIT_CLASS(memory_fault)
  CULPRIT_CLASS(invalid_grid_size)
  CULPRIT_CLASS(invalid_block_size)
  CULPRIT_CLASS(invalid_shared_memory)
  CULPRIT_CLASS(launch_error)
  CULPRIT_CLASS(no_device)
  CULPRIT_CLASS(device_not_found)
  CULPRIT_CLASS(out_of_memory)
  CULPRIT_CLASS(transfer_error)
  CULPRIT_CLASS(invalid_argument)
  CULPRIT_CLASS(compilation_error)
  CULPRIT_CLASS(backend_error)
#undef CULPRIT_CLASS
  throw kernel_error(report);
}

void throw_standard(std::string_view type, const char* text) {
#define CULPRIT_CLASS(name, ...)                                                                                       \
  if (type == #name) throw std::name(__VA_ARGS__);
  CULPRIT_CLASS(exception)
  CULPRIT_CLASS(bad_alloc)
  CULPRIT_CLASS(bad_cast)
  CULPRIT_CLASS(logic_error, text)
  CULPRIT_CLASS(invalid_argument, text)
  CULPRIT_CLASS(domain_error, text)
  CULPRIT_CLASS(length_error, text)
  CULPRIT_CLASS(out_of_range, text)
  CULPRIT_CLASS(runtime_error, text)
  CULPRIT_CLASS(range_error, text)
  CULPRIT_CLASS(overflow_error, text)
  CULPRIT_CLASS(underflow_error, text)
#undef CULPRIT_CLASS
  if (type == "const char*") throw text;
}

} // namespace culprit::runtime
