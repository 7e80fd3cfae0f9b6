// Which waits are told of a failure, and when its kernel is let go. These are functions of plain values: they call no CUDA
// function and take no lock. docs/delivery.md gives the same rules for users.
#pragma once

#include "runtime/failures/failure.h"

namespace culprit::runtime {

/// Stands for the thread of a stream's callback or host function, and of any other wait that tells no thread of the program's.
inline constexpr thread_id driver_thread = ~thread_id{0};

enum class wait_kind : std::uint8_t {
  wait,
  /// The check after a launch: under check=sync, and under check=deferred.
  launch_that_waits,
  launch
};

/// A place where the host learns that work has ended, and what it cannot return before.
struct wait {
  wait_kind kind = wait_kind::wait;
  thread_id thread = 0;
  moment begun = 0;
  /// 0 if it is not known.
  context_id context = 0;
  bool covers_context = false;
  /// A bit for each further device that it covers whole.
  u64 covered_devices = 0;
  frontier covered = {};
  /// For a wait whose answer may never reach the thread behind it, that thread; `thread` is then driver_thread. Such are a
  /// callback, and a free in code that was not rewritten. It is told once in that thread's place, which is still told itself.
  thread_id on_behalf_of = 0;
};

/// Whether `at` cannot return before some launch that the failure may be from has ended.
bool covers(const wait& at, const failure& failed);

/// Whether `at` must be told. The first wait that covers a failure is told, and so is each that was under way by then. The thread
/// that made the launch is told at its next wait in any case, or it would take its own request to have succeeded.
bool is_due(const failure& failed, const wait& at);

/// The failure that `at` is to be told of: the oldest that its own thread launched, or else the oldest. `takes` may rule some out.
std::shared_ptr<failure> choose_due(const auto& failures, const wait& at, const auto& takes);

void mark_told(failure& failed, const wait& at, moment now);

/// Whether `thread` may have made the failed launch, or has had a host function skipped because of it.
bool is_launcher(const failure& failed, thread_id thread);
void add_launcher(failure& failed, const wait& covering, thread_id thread);

enum class activity : std::uint8_t {
  /// In the program's own code, or in a call that the engine does not see.
  outside,
  /// Outside, but its last call was a query that said "not ready".
  polling,
  in_call,
  in_wait
};

/// What one thread, or one queued callback, is doing.
struct observer {
  thread_id thread = 0;
  activity doing = activity::outside;
  /// For how long it has been in one call, or polling.
  seconds stalled_for{};
  /// The wait that it is in or is polling for, or that its check has yet to finish with. May be null.
  const wait* latest = nullptr;
};

/// Whether any wait that is under way, or any later one, may still have to be told.
bool may_become_due(const failure& failed, std::span<const observer> observers);

struct hold_rules {
  running_time now{};
  /// The process holds code that can wait without going through a shim.
  bool has_unseen_code = false;
  /// The process has been using a processor, as a thread does that spins in the driver.
  bool is_process_busy = false;
  /// The options of these names.
  seconds wait_limit{1}, hang_timeout{10};
};

/// How long a failure may go without a check, in a process with unseen code, before its context is ended.
inline constexpr seconds time_for_a_check = 2s;

struct hold_decision {
  enum class action : std::uint8_t {
    keep,
    /// Tell the held thread to leave, or to trap if the failure is fatal. Open the gate.
    release,
    /// Print the report, and then end the context: some wait that cannot be told may be waiting for the kernel.
    end_context
  } next = action::keep;
  /// A wait that covers it is under way.
  bool is_awaited = false;
  /// A thread whose wait the hold seems to have stalled, though it is not known to cover the launch. It is to be told too.
  thread_id stalled_thread = 0;
};

hold_decision decide_hold(const failure& failed, std::span<const observer> observers, const hold_rules& rules);

std::shared_ptr<failure> choose_due(const auto& failures, const wait& at, const auto& takes) {
  std::shared_ptr<failure> oldest;
  for (const std::shared_ptr<failure>& failed : failures) {
    if (!is_due(*failed, at) || !takes(*failed)) continue;
    if (is_launcher(*failed, at.on_behalf_of ? at.on_behalf_of : at.thread)) return failed;
    if (!oldest) oldest = failed;
  }
  return oldest;
}

} // namespace culprit::runtime
