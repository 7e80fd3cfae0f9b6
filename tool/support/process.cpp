// Not llvm::sys::ExecuteAndWait, which neither tells the signal that ended a child nor passes one on.
#include "tool/support/process.h"

#include "tool/support/diagnostics.h"
#include "tool/support/files.h"
#include "tool/support/shell.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <array>
#include <atomic>
#include <csignal>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace culprit::tool {
namespace {

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

std::atomic<int> deferred_signal;
std::array<std::atomic<pid_t>, 1024> children;

void on_signal(int number, siginfo_t* origin, void*) {
  deferred_signal = number;
  // The terminal has signalled the whole process group already.
  if (origin->si_code == SI_KERNEL) return;
  for (const std::atomic<pid_t>& slot : children)
    if (const pid_t child = slot) kill(child, number);
}

int wait_for(pid_t child) {
  auto* slot = llvm::find_if(children, [&](std::atomic<pid_t>& candidate) {
    pid_t vacant = 0;
    return candidate.compare_exchange_strong(vacant, child);
  });
  if (interrupted()) kill(child, deferred_signal);
  // The child is taken off the list of those that get our signals before it is reaped, since its id may then be reused.
  siginfo_t ending{};
  llvm::sys::RetryAfterSignal(-1, waitid, P_PID, child, &ending, WEXITED | WNOWAIT);
  if (slot != children.end()) *slot = 0;
  waitpid(child, nullptr, 0);
  return ending.si_code == CLD_EXITED ? ending.si_status : -ending.si_status;
}

/// A file in memory, for a child's input or output. Unlike a pipe it never fills, and unlike a file it leaves nothing behind.
class memory_file {
public:
  memory_file() : descriptor_(memfd_create("culprit", MFD_CLOEXEC)) {}
  memory_file(const memory_file&) = delete;
  ~memory_file() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  bool fill(llvm::StringRef bytes) const {
    return pwrite(descriptor_, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size());
  }

  std::string contents() const {
    std::string bytes(std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0), '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor_, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

private:
  int descriptor_;
};

} // namespace

llvm::Expected<process_result> run_process(const process& child) {
  if (interrupted()) return process_result{-deferred_signal, {}, {}};
  trace(join_shell_words(child.words));
  const auto cannot_run = [&](int why) {
    return failure("cannot run '" + child.words.front() + "': " + llvm::sys::StrError(why));
  };

  std::vector<char*> words, variables;
  for (const std::string& word : child.words) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  for (char** variable = environ; *variable; ++variable)
    if (!llvm::is_contained(child.unset, llvm::StringRef(*variable).split('=').first)) variables.push_back(*variable);
  variables.push_back(nullptr);

  const memory_file in, out, err;
  if (err.descriptor() < 0 || (child.input && !in.fill(*child.input))) return cannot_run(errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (child.input) posix_spawn_file_actions_adddup2(&actions, in.descriptor(), STDIN_FILENO);
  if (child.capture) {
    posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  }
  pid_t id = 0;
  const int why = posix_spawnp(&id, words.front(), &actions, nullptr, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (why) return cannot_run(why);
  const int status = wait_for(id);
  return process_result{status, out.contents(), err.contents()};
}

std::optional<std::string> find_program(llvm::StringRef name) {
  if (name.empty()) return std::nullopt;
  const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name);
  if (!path || !llvm::sys::fs::can_execute(*path)) return std::nullopt;
  return absolute_path(*path);
}

void defer_signals() {
  // Our parent may have left SIGCHLD ignored, and then no child's status could be read.
  signal(SIGCHLD, SIG_DFL);
  for (const int number : ending_signals) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

bool interrupted() { return deferred_signal != 0; }

bool was_stopped(int status) {
  return interrupted() || status == -SIGKILL || llvm::is_contained(ending_signals, -status);
}

void exit_as(int status) {
  llvm::outs().flush();
  if (const std::error_code why = llvm::outs().error())
    status = report_error("cannot write the output: " + why.message());
  llvm::outs().clear_error();
  if (interrupted()) status = -deferred_signal;
  if (status >= 0) std::exit(status);
  // A core dump of this process would overwrite the child's, which is the useful one.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  signal(-status, SIG_DFL);
  raise(-status);
  std::_Exit(128 - status);
}

} // namespace culprit::tool
