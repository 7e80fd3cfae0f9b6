#include "runtime/process/lifetime.h"

#include "runtime/process/callbacks.h"
#include "runtime/process/counts.h"
#include "runtime/process/holds.h"
#include "runtime/process/libraries.h"
#include "runtime/process/publish.h"
#include "runtime/process/units.h"
#include "runtime/process/waits.h"
#include "runtime/process/watchdog.h"
#include "runtime/report/repeats.h"
#include "runtime/support/locks.h"
#include "runtime/support/log.h"

#include <pthread.h>
#include <thread>
#include <utility>

namespace culprit::runtime {
namespace {

/// Waits on a thread of its own, since cudart's wait cannot give up, and the handles of the launches' streams may no longer be valid.
cudaError_t wait_for_context(const std::shared_ptr<context_state>& context) {
  struct task {
    std::shared_ptr<context_state> context;
    std::atomic<cudaError_t> status = cudaErrorNotReady;
  };
  const auto waiting = std::make_shared<task>(context);
  start_detached(
      [](void* argument) -> void* {
        const std::unique_ptr<std::shared_ptr<task>> own(static_cast<std::shared_ptr<task>*>(argument));
        task& given = **own;
        const cudaError_t status = (own_calls(*given.context), given.context->cudart.cudaDeviceSynchronize());
        given.status = status;
        return nullptr;
      },
      new std::shared_ptr<task>(waiting));
  const auto query = [&] { return std::this_thread::yield(), waiting->status.load(); };
  return poll_until(*context, query, [&] {
    return context->backend.runs_while_waited_for ? seconds::max() : seconds_option(option_id::wait);
  });
}

/// A static destructor that launches afterwards binds again, which installs this again.
void drain_at_exit() {
  engine_state& all = state();
  thread_state& thread = this_thread();
  ledger_lock lock(all.ledger_mutex);
  if (!all.has_drain_handler) return;
  const std::vector<std::shared_ptr<context_state>> contexts = all.contexts;
  lock.unlock();
  for (const auto& context : contexts) drain(thread, context);
  finish_wait(thread, cudaSuccess);
  thread.start(activity::outside);
  // cudart unloads next, so the prober must have left it.
  const auto probing = lock_within(all.probe_mutex, 3s);
  lock.lock();
  all.is_exiting = true;
  all.has_drain_handler = false;
  require_binding_again();
}

/// It was reported and ended the context, so the waits that culprit cannot see have failed as they do in plain CUDA.
bool was_left_to_cuda(const failure& failed) {
  return failed.record && !failed.is_context_alive() && failed.report == report_state::written &&
         !failed.was_found_at_exit && (failed.forced == forced_end::no_check_came || has_unseen_code());
}

/// Returns whether some failure was never delivered.
bool publish_remaining_failures() {
  engine_state& all = state();
  ledger_lock lock(all.ledger_mutex);
  collect_records();
  for (const auto& failed : std::vector(all.failures.open().begin(), all.failures.open().end()))
    if (failed->kernel == kernel_state::held) all.failures.join_earlier(failed);
  bool any_undelivered = all.failures.has_dropped_undelivered();
  for (const auto& failed : std::vector(all.failures.open().begin(), all.failures.open().end())) {
    const bool is_lost = !failed->is_delivered() && !failed->is_handled() && !was_left_to_cuda(*failed);
    if (!is_lost && (!failed->record || failed->report == report_state::written)) continue;
    any_undelivered = any_undelivered || is_lost;
    failed->was_found_at_exit = is_lost;
    lock.unlock();
    publish(*failed, is_lost ? printing::whole_always : printing::whole, true);
    lock.lock();
  }
  return any_undelivered;
}

void settle_exit_status(int status, void*) {
  with_ledger([] { state().is_exiting = true; });
  const bool any_undelivered = publish_remaining_failures();
  print_held_back_counts();
  end_callbacks();
  if (!any_undelivered || (status & 0xff) != 0) return;
  log(log_level::silent, "a kernel's failure was never delivered to the program, so the exit status is 1");
  // glibc goes on with the remaining handlers, and flushes the streams, which _exit() would not.
  std::exit(1);
}

void lock_inherited_tables() {
  libraries_mutex.lock();
  tables_mutex.lock();
}

void unlock_inherited_tables() {
  tables_mutex.unlock();
  libraries_mutex.unlock();
}

} // namespace

void install_process_handlers() {
  on_exit(settle_exit_status, nullptr);
  pthread_atfork(lock_inherited_tables, unlock_inherited_tables, [] {
    unlock_inherited_tables();
    restart_state_in_child();
    forget_repeats();
    // The parent hands these over.
    while (take_notice(whose_notices::anyones)) continue;
  });
}

void install_drain_handler() {
  if (!std::exchange(state().has_drain_handler, true)) std::atexit(drain_at_exit);
}

void end_callbacks_at_exit() {
  if (!find_callback(callback_kind::on_failure) && !find_callback(callback_kind::on_log)) return;
  drain_at_exit();
  publish_remaining_failures();
  print_held_back_counts();
  end_callbacks();
}

void install_callback_handler() { std::atexit(end_callbacks_at_exit); }

void drain(thread_state& thread, const std::shared_ptr<context_state>& context) {
  engine_state& all = state();
  ledger_lock lock(all.ledger_mutex);
  begin_wait(thread, wait_kind::wait, context->name.id).covers_context = true;
  if (!context->is_watched || context->first_cause || !(context->is_primary || context->pinned())) return;
  enter_wait(thread, false);
  const bool has_launches = !all.history.unsettled_launches(context->name.id).empty();
  lock.unlock();
  if (context->is_gone()) return;
  leave_wait(thread, context.get(), has_launches ? wait_for_context(context) : cudaSuccess, true);

  lock.lock();
  const std::vector open(all.failures.open().begin(), all.failures.open().end());
  lock.unlock();
  for (const auto& failed : open) count_failed_blocks(*context, failed);
}

} // namespace culprit::runtime
