#include "runtime/process/waits.h"

#include "runtime/process/holds.h"
#include "runtime/process/probes.h"
#include "runtime/report/error_class.h"

#include <thread>

namespace culprit::runtime {
namespace {

/// How long a wait that has returned keeps its caller: for the failed kernel to end, and for a trap to take effect.
constexpr seconds time_to_end = 50ms, time_to_die = 5s;

/// Whether the work that shows `failed` to have ended is behind another held kernel, so that waiting for it is no use.
bool is_behind_held_kernel(const failure& failed) {
  return std::ranges::any_of(state().failures.open(), [&](const auto& other) {
    return other.get() != &failed && other->is_blocking() && std::ranges::any_of(other->claims, [&](const claim& owed) {
             return std::ranges::count(failed.claims, owed.stream, &claim::stream);
           });
  });
}

/// Whether the caller should wait a little longer before it tells of `failed`.
bool is_worth_waiting_for(const failure& failed, seconds waited) {
  if (failed.kernel == kernel_state::trapping) return waited < time_to_die;
  if (failed.kernel == kernel_state::held) return true;
  return failed.kernel == kernel_state::released && waited < time_to_end && !failed.origin.streams.empty() &&
         failed.report == report_state::unreported && !is_behind_held_kernel(failed);
}

} // namespace

void seen_call::block_streams_again() {
  const activity doing = thread_.doing();
  thread_.start(activity::in_call);
  place_gates();
  thread_.start(doing);
}

wait& begin_wait(thread_state& thread, wait_kind kind, context_id context) {
  wait& at = thread.latest_wait;
  at.kind = kind;
  at.thread = thread.id;
  at.begun = state().history.tick();
  at.context = context;
  at.covers_context = false;
  at.covered_devices = 0;
  at.covered.clear();
  thread.has_unfinished_wait = true;
  thread.open_wait.reset();
  return at;
}

void enter_wait(thread_state& thread, bool blocks) {
  engine_state& all = state();
  thread.start(activity::in_wait);
  collect_records();
  if (all.has_open_failure.load(std::memory_order_relaxed)) review_holds();
  if (!blocks || !all.history.has_checked_launches()) return;
  all.has_new_wait = true;
  if (all.is_keeper_slow) all.wake_keeper.notify_one();
}

bool leave_wait(thread_state& thread, context_state* context, cudaError_t status, bool settles) {
  engine_state& all = state();
  const std::lock_guard lock(all.ledger_mutex);
  if (status == cudaSuccess && settles) [[likely]] {
    settle(thread.latest_wait);
  } else {
    collect_records();
    if (context && is_sticky(status)) note_context_lost(*context, status);
  }
  if (context) thread.latest_wait.context = context->name.id;
  if (all.has_open_failure.load(std::memory_order_relaxed)) [[unlikely]]
    return true;
  thread.has_unfinished_wait = false;
  thread.start(status == cudaErrorNotReady ? activity::polling : activity::in_call);
  return false;
}

void finish_wait(thread_state& thread, cudaError_t status) {
  const std::lock_guard lock(state().ledger_mutex);
  thread.has_unfinished_wait = false;
  thread.start(status == cudaErrorNotReady ? activity::polling : activity::in_call);
  review_holds();
}

cudaError_t poll_until(context_state& context, const std::function<cudaError_t()>& query,
                       const std::function<seconds()>& limit) {
  cudaError_t status = query();
  if (status != cudaErrorNotReady) return status;
  const auto start = steady::now();
  std::optional<seconds> most;
  for (; status == cudaErrorNotReady; status = query()) {
    if (context.pinned() && context.mail.has_record(*context.pinned())) [[unlikely]] {
      const std::lock_guard lock(state().ledger_mutex);
      collect_records();
      review_holds();
    }
    const seconds waited = steady::now() - start;
    if (waited < 20us) continue;
    if (!most) most = limit();
    if (waited >= *most) break;
    if (waited > 20ms) std::this_thread::sleep_for(std::min<seconds>(waited / 200, 1ms));
  }
  return status;
}

std::shared_ptr<failure> take_due(thread_state& thread, const wait& at, bool has_returned, bool tells) {
  engine_state& all = state();
  const auto takes = [&](const failure& failed) {
    if (thread.is_in_callback && !is_launcher(failed, thread.id)) return false;
    return (tells || failed.report != report_state::written || failed.is_handled()) &&
           (has_returned || failed.has_ended() || failed.kernel == kernel_state::trapping);
  };
  ledger_lock lock(all.ledger_mutex);
  const auto start = steady::now();
  for (bool is_first = true;; is_first = false) {
    collect_records();
    const std::shared_ptr<failure> due = choose_due(all.failures.open(), at, takes);
    const std::shared_ptr<context_state> context = due ? all.find_context(due->context) : nullptr;
    if (!context || all.is_exiting || !is_worth_waiting_for(*due, steady::now() - start)) {
      // From here on the thread does the engine's own work, which a held kernel may stall as it would any call.
      if (thread.doing() == activity::in_wait) thread.start(activity::in_call);
      if (due && (tells || due->is_handled())) tell(due, at);
      return due;
    }
    thread.start(activity::in_wait);
    review_holds();
    const bool is_trapping = due->kernel == kernel_state::trapping;
    lock.unlock();
    if (!is_first) std::this_thread::sleep_for(50us);
    if (is_trapping)
      probe_for_loss(*context);
    else
      probe_progress(*context);
    lock.lock();
  }
}

} // namespace culprit::runtime
