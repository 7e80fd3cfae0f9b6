#include "runtime/process/watchdog.h"

#include "runtime/process/callbacks.h"
#include "runtime/process/counts.h"
#include "runtime/process/holds.h"
#include "runtime/process/libraries.h"
#include "runtime/process/probes.h"
#include "runtime/process/publish.h"
#include "runtime/process/slow_launches.h"
#include "runtime/support/log.h"

#include <csignal>
#include <pthread.h>
#include <thread>
#include <utility>

namespace culprit::runtime {
namespace {

/// How often the keeper looks for records: while failures keep coming, while a thread has just begun to wait, after it has
/// waited for long, and otherwise.
constexpr seconds storm_period = 100us, fast_period = 1ms, patient_period = 20ms, slow_period = 100ms;
/// A failure that no check collects is counted, and then printed, within the two seconds that it may go unprinted.
constexpr seconds count_after = 1200ms, print_after = 1600ms;
constexpr seconds fault_period = 1s, time_to_trap = 3s, time_for_callbacks = 500ms;

using failure_vector = std::vector<std::shared_ptr<failure>>;

failure_vector failures_where(const auto& test) {
  failure_vector found;
  std::ranges::copy_if(state().failures.open(), std::back_inserter(found),
                       [&](const auto& failed) { return test(*failed); });
  return found;
}

/// By the system clock, whose timed wait ThreadSanitizer knows.
void sleep_on(std::condition_variable_any& wake, ledger_lock& lock, seconds period) {
  wake.wait_until(lock,
                  std::chrono::system_clock::now() + std::chrono::duration_cast<std::chrono::microseconds>(period));
}

void* carry_notices(void*) {
  run_callbacks(whose_notices::watchdogs, nullptr);
  with_ledger([] { state().has_messenger = false; });
  return nullptr;
}

/// Needs the ledger's mutex. Does nothing if it is running, or would have nothing to do.
void start_messenger() {
  if (has_notice(whose_notices::watchdogs) && !std::exchange(state().has_messenger, true))
    start_detached(carry_notices, nullptr);
}

/// Reports `failed`, and then ends its context. It unlocks the ledger meanwhile.
void end_context(ledger_lock& lock, const std::shared_ptr<failure>& failed, forced_end why) {
  const std::shared_ptr<context_state> context = state().find_context(failed->context);
  if (!context || context->ending_for || context->first_cause) return;
  context->ending_for = failed;
  if (!failed->is_fatal) failed->forced = why;
  const kernel_state before = std::exchange(failed->kernel, kernel_state::trapping);
  const bool is_blocking = before == kernel_state::held || failed->gate;
  // Without a thread that waits for a verdict the trap may not get to run, so the report must wait until it has.
  if (!is_blocking && why != forced_end::no_check_came) {
    failed->kernel = before;
    return;
  }
  lock.unlock();
  publish(*failed, printing::whole_always, true);
  // The trap ends an unseen wait, whose caller may abort at once. So the callbacks get the report first.
  with_ledger(start_messenger);
  wait_for_messenger(time_for_callbacks);
  lock.lock();
  correct_printed_report(*failed);
  if (send_trap(*failed)) context->trap_launched = state().now();
}

/// It unlocks the ledger meanwhile.
void print_uncollected(ledger_lock& lock) {
  const running_time now = state().now();
  const auto is_due = [&](const failure& failed) {
    if (failed.has_reporter) return false;
    // A callback cannot report what it is told. Anyone else reports at once.
    const bool awaits_report =
        failed.report == report_state::unreported || (failed.report == report_state::printed && failed.has_ended());
    const bool was_left_to_callback =
        failed.told_threads == std::vector{driver_thread} && failed.kernel == kernel_state::counted;
    const bool stayed_native = !failed.record && failed.is_delivered();
    return awaits_report && !stayed_native && (was_left_to_callback || now - failed.found_at >= print_after);
  };
  for (const auto& failed : failures_where(is_due)) {
    const bool has_ended = failed->has_ended();
    if (failed->is_handled() && has_ended) tell(failed, {.thread = driver_thread});
    lock.unlock();
    publish(*failed, printing::whole, has_ended);
    lock.lock();
  }
}

class processor_meter {
public:
  /// Whether the process has used half a core or more, over the last second or so.
  bool is_busy(running_time now) {
    if (now - since_ < 1s) return was_busy_;
    timespec used{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    const seconds total = std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
    return was_busy_ = total - std::exchange(used_, total) > (now - std::exchange(since_, now)) / 2;
  }

private:
  running_time since_{};
  seconds used_{};
  bool was_busy_ = false;
};

seconds keeper_period(seconds since_wait, seconds since_failure) {
  engine_state& all = state();
  if (since_wait < slow_period && since_failure < slow_period) return storm_period;
  const seconds since_news = std::min(since_wait, since_failure);
  const bool has_waiter =
      !all.queued_functions.empty() ||
      std::ranges::any_of(all.threads, [](const thread_state* thread) { return thread->doing() == activity::in_wait; });
  const bool has_blocking = std::ranges::any_of(all.failures.open(), &failure::is_blocking);
  if (since_news > slow_period && !has_blocking && !(has_waiter && all.history.has_checked_launches()))
    return slow_period;
  return std::clamp(since_news / 100, fast_period, patient_period);
}

/// Looks for records every `fast_period`, for a few rounds. It unlocks the ledger meanwhile: a launch that found it locked would
/// lose many times what the launch takes.
void watch_for_records(ledger_lock& lock) {
  const std::vector<std::shared_ptr<context_state>> contexts = state().contexts;
  const auto has_record = [](const auto& context) {
    return context->pinned() && context->mail.has_record(*context->pinned());
  };
  lock.unlock();
  for (seconds slept{}; slept < patient_period; slept += fast_period) {
    std::this_thread::sleep_for(fast_period);
    if (state().has_open_failure || std::ranges::any_of(contexts, has_record)) break;
  }
  lock.lock();
}

void* keep(void*) {
  is_watchdog_thread = true;
  engine_state& all = state();
  processor_meter meter;
  ledger_lock lock(all.ledger_mutex);
  for (running_time last_round = all.now(), last_wait = last_round - slow_period;;) {
    collect_records();
    if (all.has_open_failure || !all.hangs.is_empty()) {
      lock.unlock();
      notice_new_libraries();
      lock.lock();
      all.is_process_busy = meter.is_busy(all.now());
      for (const auto& failed : review_holds()) end_context(lock, failed, forced_end::no_check_came);
      if (!all.is_exiting) print_uncollected(lock);
    }
    start_messenger();
    const running_time now = all.now();
    const seconds elapsed = now - std::exchange(last_round, now);
    for (const auto& context : all.contexts) context->stamps.grant_stamps(elapsed);
    if (std::exchange(all.has_new_wait, false)) last_wait = now;
    const seconds period =
        keeper_period(now - last_wait, all.last_failure_at ? now - *all.last_failure_at : seconds::max());
    all.is_keeper_slow = period > fast_period;
    if (period == fast_period && !all.has_open_failure)
      watch_for_records(lock);
    else
      sleep_on(all.wake_keeper, lock, period);
  }
}

/// A kernel that traps, for a context that is to be ended and has no thread that waits for a verdict.
void launch_trap(ledger_lock& lock, context_state& context) {
  const std::shared_ptr<failure> failed = context.ending_for;
  if (!context.trap_launched) {
    context.trap_launched = state().now();
    lock.unlock();
    // The trap will hold up the private stream, if it cannot start.
    count_failed_blocks(context, failed);
    if (const own_calls own(context); !context.launch_trap())
      log(log_level::errors, "cannot launch the kernel that ends the context");
    lock.lock();
  } else if (state().now() - *context.trap_launched > time_to_trap && failed->forced != forced_end::none) {
    const forced_end why = std::exchange(failed->forced, forced_end::none);
    lock.unlock();
    publish(*failed, printing::whole, true);
    log(log_level::errors,
        why == forced_end::still_running
            ? "the failed kernel is still running after hang_timeout, and cannot be ended because its grid "
              "fills the GPU; it is stuck or slow, and only ending the process will stop it"
            : "the context cannot be ended while the kernels that are running fill the GPU");
    lock.lock();
  }
}

/// A fault writes no record, so the device is asked, if a launch has stayed in flight since the last time.
bool has_lingering_launch(context_state& context) {
  moment oldest = 0;
  for (const auto& [id, one] : state().history.streams())
    if (one.context == context.name.id && !one.unsettled.empty() && (!oldest || one.unsettled.front().number < oldest))
      oldest = one.unsettled.front().number;
  return std::exchange(context.oldest_in_flight, oldest) == oldest && oldest;
}

/// It unlocks the ledger meanwhile.
void probe_context(ledger_lock& lock, context_state& context, bool looks_for_faults) {
  engine_state& all = state();
  report_slow_launches(lock, context);
  const auto here = [&](const auto& test) {
    return failures_where([&](const failure& failed) { return failed.context == context.name.id && test(failed); });
  };
  const bool asks_progress =
      !all.hangs.is_empty() || !here([](const failure& failed) {
                                  return failed.kernel == kernel_state::released ||
                                         (failed.kernel == kernel_state::held && !failed.origin.is_certain());
                                }).empty();
  const bool may_be_lost = context.ending_for ||
                           !here([](const failure& failed) { return failed.kernel == kernel_state::trapping; }).empty();
  const bool may_have_faulted = looks_for_faults && has_lingering_launch(context);
  const failure_vector uncounted = here([&](const failure& failed) {
    return (failed.kernel == kernel_state::ended || (!failed.blocks && !failed.has_ended() && !context.ending_for)) &&
           (failed.is_delivered() || all.now() - failed.found_at >= count_after);
  });
  lock.unlock();
  const std::vector<stream_id> busy = asks_progress ? probe_progress(context) : std::vector<stream_id>();
  const bool is_lost = (may_be_lost || may_have_faulted) && probe_for_loss(context);
  const bool was_destroyed = may_be_lost && !is_lost && context.is_gone();
  if (!uncounted.empty() && !is_lost) count_failed_blocks(context, uncounted.front());
  lock.lock();

  // The fault happened while the launch lingered, so its report is due.
  if (is_lost && !may_be_lost && !context.first_cause->record) context.first_cause->found_at -= print_after;
  if (context.first_cause || was_destroyed) return;
  if (const auto stuck = all.hangs.find_stuck(all.history, busy, all.observers(), current_rules(context));
      stuck && stuck->cause->context == context.name.id) {
    all.hangs.stop_watching(*stuck->cause);
    end_context(lock, stuck->cause,
                stuck->why == watched_work::reason::failed_kernel ? forced_end::still_running
                                                                  : forced_end::other_work_still_running);
  }
  const failure* ending_for = context.ending_for.get();
  const bool awaits_keeper =
      ending_for && ending_for->kernel == kernel_state::trapping &&
      (ending_for->report != report_state::written || !ending_for->held_records.empty() || ending_for->gate);
  if (ending_for && !awaits_keeper) launch_trap(lock, context);
}

/// It unlocks the ledger meanwhile.
void probe_all_contexts(ledger_lock& lock, bool looks_for_faults) {
  engine_state& all = state();
  lock.unlock();
  const std::lock_guard probing(all.probe_mutex);
  lock.lock();
  for (const auto& context : std::vector(all.contexts))
    // The handle of a context that is not the primary one dies with it, and only pinned memory would show that.
    if (!all.is_exiting && context->is_watched && !context->first_cause && (context->is_primary || context->pinned()))
      probe_context(lock, *context, looks_for_faults);
}

void* probe(void*) {
  is_watchdog_thread = true;
  engine_state& all = state();
  // Its first use takes the ledger's mutex.
  this_thread();
  ledger_lock lock(all.ledger_mutex);
  for (running_time last_look_for_faults = all.now();;) {
    const auto is_undecided = [](const auto& failed) {
      return failed->kernel == kernel_state::held && failed->claims.size() > 1;
    };
    if (!std::exchange(all.wants_probe, false))
      sleep_on(all.wake_prober, lock,
               std::ranges::any_of(all.failures.open(), is_undecided) ? patient_period / 4 : slow_period);
    all.wants_probe = false;
    const bool looks_for_faults = all.now() - last_look_for_faults >= fault_period;
    if (looks_for_faults) last_look_for_faults = all.now();
    if (!looks_for_faults && !all.has_open_failure && all.hangs.is_empty() && seconds_option(option_id::slow) == 0s)
      continue;
    probe_all_contexts(lock, looks_for_faults);
  }
}

} // namespace

void start_detached(void* (*body)(void*), void* argument) {
  sigset_t all, previous;
  sigfillset(&all);
  // The simulator runs kernels on the thread that waits for them, and catches their faults.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, body, argument) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void start_watchdog() {
  if (std::exchange(state().has_watchdog, true)) return;
  start_detached(keep, nullptr);
  start_detached(probe, nullptr);
}

} // namespace culprit::runtime
