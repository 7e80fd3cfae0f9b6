#include "runtime/support/child_process.h"

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace culprit::runtime {
namespace {

constexpr size_t max_output_bytes = size_t{4} << 20;

/// Returns 0 if it cannot be started.
pid_t start_child(const std::vector<std::string>& words, int output) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // This comes first: where the program has closed its standard streams, `output` has the number of one of them.
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error ? 0 : child;
}

void read_available(int input, std::string& text) {
  char buffer[4096];
  while (text.size() < max_output_bytes) {
    const ssize_t count = read(input, buffer, sizeof buffer);
    if (count <= 0) return;
    text.append(buffer, count);
  }
}

/// It does not wait for the pipe's end, since a process that another thread forks meanwhile keeps the pipe open.
std::optional<std::string> read_until_exit(pid_t child, int input, seconds limit) {
  fcntl(input, F_SETFL, O_NONBLOCK);
  std::string text;
  for (const auto start = steady::now(); steady::now() - start < limit; std::this_thread::sleep_for(1ms)) {
    // waitpid() fails for a child that has ended, if the program ignores SIGCHLD or collects every child itself.
    const bool has_ended = waitpid(child, nullptr, WNOHANG) != 0;
    read_available(input, text);
    if (has_ended) return text;
  }
  if (waitpid(child, nullptr, WNOHANG) == 0) {
    kill(child, SIGKILL);
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  return std::nullopt;
}

} // namespace

std::optional<std::string> output_of(const std::vector<std::string>& words, seconds limit) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return std::nullopt;
  const pid_t child = start_child(words, ends[1]);
  close(ends[1]);
  std::optional<std::string> text = child ? read_until_exit(child, ends[0], limit) : std::nullopt;
  close(ends[0]);
  return text;
}

} // namespace culprit::runtime
