// Child processes and signals.
#pragma once

#include "tool/support/shell.h"

#include "llvm/Support/Error.h"

#include <optional>

namespace culprit::tool {

struct process {
  /// The program, by name or path, then its arguments.
  word_list words;
  /// Variables that it does not inherit.
  word_list unset = {};
  /// Its standard input. Otherwise it inherits ours.
  std::optional<std::string> input = {};
  /// Keeps its output for the caller.
  bool capture = false;
};

struct process_result {
  /// The exit status, or minus the signal that ended it.
  int status = 0;
  std::string out, err;
};

/// Fails only if the program cannot be started. Safe to call from several threads.
llvm::Expected<process_result> run_process(const process& child);

/// The path of an executable that is given by name or path. Links are kept: compilers go by the name they are run as.
std::optional<std::string> find_program(llvm::StringRef name);

/// From here on, a signal that asks this process to end is passed to its children and noted, no new child starts, and
/// the work unwinds as after any failure. That is why an interruption leaves no half-written or temporary file.
void defer_signals();

bool interrupted();

/// Whether a process with this status was ended from outside, and did not fail by itself.
bool was_stopped(int status);

/// Ends this process by the deferred signal if there is one, otherwise as a child with this status ended.
[[noreturn]] void exit_as(int status);

} // namespace culprit::tool
