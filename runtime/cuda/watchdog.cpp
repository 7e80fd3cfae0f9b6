#include "runtime/cuda/watchdog.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/deliver.h"
#include "runtime/sim/hooks.h"

#include <csignal>
#include <future>
#include <pthread.h>
#include <utility>

namespace culprit::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto tick = 100ms;
/// Together with the ticks, within the two seconds that a failure may go unprinted.
constexpr auto print_after = 1600ms, probe_every = 1000ms;
constexpr auto time_to_die = 3s;
/// With later launches queued behind a failed kernel, the host cannot tell which of them is the one that still runs.
constexpr double patience_with_followers = 6;

struct watch_state {
  std::atomic<bool> has_handlers = false;
  // The rest needs the device table's mutex.
  bool has_thread = false, has_drain_handler = false;
  /// The program is exiting, so cudart may be gone at any time.
  bool is_exiting = false;
};

watch_state& watch() { return shared<watch_state, shared_slot::watchdog>(); }

thread_local bool on_watchdog_thread = false;

void end_if_stuck(failure& failed) {
  const double timeout = options().hang_timeout * (failed.has_followers ? patience_with_followers : 1);
  const bool is_seen_running = !failed.markers.empty() || activity_of(failed.owner) == thread_activity::waiting;
  if (timeout == 0 || failed.is_handled() || failed.is_known_unendable || !is_seen_running ||
      steady::now() - failed.found_at < std::chrono::duration<double>(timeout))
    return;
  if (!failed.ended_by_force) {
    // The trap will hold up the private stream, if it cannot start.
    count_so_far(failed);
    const quiet_calls quiet;
    const on_device there(failed.device);
    // It also gives this thread the context.
    if (probe_context(failed.device)) return;
    const device& target = devices().all[failed.device];
    failed.ended_by_force = steady::now();
    failed.is_known_unendable = !target.kernels.end_context(target.stream);
  } else if (!probe_context(failed.device) && steady::now() - *failed.ended_by_force > time_to_die) {
    failed.is_known_unendable = true;
    publish(failed, true);
    log(log_level::errors,
        "the failed kernel is still running after hang_timeout, and cannot be ended because its grid "
        "fills the GPU; it is stuck or slow, and only ending the process will stop it");
  }
}

void look_at_failures() {
  collect();
  advance();
  // Finding the context gone changes the list.
  for (const auto& failed : std::vector(failures().open.begin(), failures().open.end())) {
    if (failed->is_fatal && !failed->has_ended) probe_context(failed->device);
    if (!failed->has_ended && !failed->is_fatal) end_if_stuck(*failed);
    if (failed->is_written || failed->is_delivered || steady::now() - failed->found_at < print_after) continue;
    if (!failed->is_printed && !failed->ended_by_force) count_so_far(*failed);
    // The JSON waits until it can say whether the context survived.
    if (failed->has_ended) failed->result = nullptr;
    publish(*failed, failed->has_ended);
    failed->is_delivered = failed->is_handled() && failed->has_ended;
  }
}

/// A fault writes no record, so the device is asked, if a launch has stayed in flight since the last time.
void look_for_faults(std::array<u64, max_devices>& oldest_in_flight) {
  for (int i = 0; i < devices().used; ++i) {
    const std::vector<launch> unsettled = devices().all[i].has_launched ? unsettled_launches(i) : std::vector<launch>();
    const u64 oldest = unsettled.empty() ? 0 : unsettled.front().number;
    if (std::exchange(oldest_in_flight[i], oldest) != oldest || oldest == 0 || failures().first_cause[i]) continue;
    if (probe_context(i) && !failures().first_cause[i]->record) failures().first_cause[i]->found_at -= print_after;
  }
}

void* keep_watch(void*) {
  on_watchdog_thread = true;
  std::array<u64, max_devices> oldest_in_flight{};
  for (unsigned ticks = 1;; ++ticks) {
    std::this_thread::sleep_for(tick);
    const bool probes = ticks % (probe_every / tick) == 0;
    if (!probes && !needs_attention()) continue;
    const std::lock_guard lock(devices().mutex);
    if (watch().is_exiting) continue;
    if (probes) look_for_faults(oldest_in_flight);
    look_at_failures();
  }
}

/// The program's signals are not for the runtime's threads.
void start_detached(void* (*body)(void*), void* argument) {
  sigset_t all, previous;
  sigfillset(&all);
  // The simulator runs kernels on the thread that waits for them, and catches their faults.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, body, argument) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

/// Runs before cudart unloads. A static destructor that launches afterwards binds again, which registers it again.
void drain_at_exit() {
  for (int i = 0; i < devices().used; ++i) drain(i);
  const std::lock_guard lock(devices().mutex);
  if (!watch().has_thread) return;
  for (const auto& failed : failures().open) count_so_far(*failed);
  watch().is_exiting = true;
  watch().has_drain_handler = false;
  ++devices().generation;
}

void settle_exit_status(int status, void*) {
  bool any_undelivered = false;
  {
    const std::lock_guard lock(devices().mutex);
    watch().is_exiting = failures().is_cuda_gone = true;
    collect();
    any_undelivered = failures().has_dropped;
    for (const auto& failed : failures().open) {
      if (failed->is_delivered) continue;
      if (!failed->is_written) failed->result = nullptr;
      publish(*failed, true);
      any_undelivered = any_undelivered || !failed->is_handled();
    }
  }
  if (!any_undelivered || (status & 0xff) != 0) return;
  log(log_level::errors, "a kernel's failure was never delivered to the program, so the exit status is 1");
  // glibc goes on with the remaining handlers, and flushes the streams, which _exit() would not.
  std::exit(1);
}

/// A child has none of its parent's contexts, threads or failures, and any of their locks may have been held.
void start_afresh_in_child() {
  for (const shared_slot slot : {shared_slot::history, shared_slot::graphs, shared_slot::devices, shared_slot::failures,
                                 shared_slot::allocations, shared_slot::twins, shared_slot::watchdog})
    abandon(slot);
  watch().has_handlers = true;
}

} // namespace

void install_process_handlers() {
  if (watch().has_handlers.exchange(true)) return;
  on_exit(settle_exit_status, nullptr);
  pthread_atfork(nullptr, nullptr, start_afresh_in_child);
}

void start_watching() {
  install_process_handlers();
  if (!std::exchange(watch().has_drain_handler, true)) std::atexit(drain_at_exit);
  if (!std::exchange(watch().has_thread, true)) start_detached(keep_watch, nullptr);
}

bool is_watchdog_thread() { return on_watchdog_thread; }

void drain(int ordinal) {
  const wait_scope scope = device_scope();
  if (!unsettled_launches(ordinal).empty()) {
    // On a thread, since cudart's wait cannot give up, and the handles of the launches' streams may no longer be valid.
    auto* const wait = new std::packaged_task<cudaError_t()>([ordinal] {
      const cudaError_t status = cudaSetDevice(ordinal);
      return status ? status : __real_cudaDeviceSynchronize();
    });
    std::future<cudaError_t> waited = wait->get_future();
    start_detached(
        [](void* task) -> void* {
          (*std::unique_ptr<std::packaged_task<cudaError_t()>>(
              static_cast<std::packaged_task<cudaError_t()>*>(task)))();
          return nullptr;
        },
        wait);
    const std::chrono::duration<double> limit(culprit_sim_fault ? 1e6 : std::min(options().wait.load(), 1e6));
    const cudaError_t status = waited.wait_for(limit) == std::future_status::ready ? waited.get() : cudaErrorNotReady;
    const std::lock_guard lock(devices().mutex);
    if (is_sticky(status)) note_context_lost(ordinal, status);
    collect();
    if (status == cudaSuccess) settle_device(ordinal, scope.epoch);
  }
  const std::lock_guard lock(devices().mutex);
  collect();
  advance();
}

} // namespace culprit::runtime
