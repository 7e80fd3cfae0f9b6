#include "runtime/calls/run_wait.h"

#include "runtime/process/contexts.h"
#include "runtime/process/waits.h"
#include "runtime/report/error_class.h"

#include <cmath>

namespace culprit::runtime {
namespace {

/// How long a query that covers a failed kernel waits for its answer to change: at first, and at most.
constexpr seconds first_query_patience = 5ms, most_query_patience = 1s;

/// Needs the ledger's mutex. Returns whether the wait's success would settle what it covers.
bool cover(thread_state& thread, const wait_plan& plan, context_id context, ledger_lock& lock) {
  launch_history& history = state().history;
  stream* on = plan.stream ? plan.stream->find_or_add(lock) : nullptr;
  wait& at = begin_wait(thread, wait_kind::wait, on ? on->context : context);
  at.covers_context = plan.covers_context;
  at.covered_devices = plan.covered_devices;
  if (on && plan.queues_work) {
    history.add_work(*on, at.begun);
    at.covered.merge(on->after);
    at.covered.extend(on->id, at.begun);
  } else if (on) {
    history.cover_stream(*on, at.begun, at.covered);
  }
  bool settles = plan.settles;
  for (const cudaEvent_t handle : plan.events) {
    const recorded_event* event = handle ? history.find_event(handle) : nullptr;
    if (!event) continue;
    at.covered.merge(event->after);
    at.context = event->context;
    settles = settles && event->settles;
  }
  return settles;
}

/// A query has said "not ready", perhaps only because the failed kernel was held until now. If it is not told now, the kernel
/// must be blocked again, and the next query would fare no better. So each one waits longer than the last.
cudaError_t ask_again(thread_state& thread, const std::function<cudaError_t()>& query) {
  ledger_lock lock(state().ledger_mutex);
  const auto due = choose_due(state().failures.open(), thread.latest_wait, [](const failure& failed) {
    return failed.kernel == kernel_state::released && !failed.is_handled();
  });
  const std::shared_ptr<context_state> context = due ? state().find_context(due->context) : nullptr;
  if (!context) return cudaErrorNotReady;
  const seconds patience = std::min(most_query_patience, first_query_patience * std::exp2(due->gates_placed));
  lock.unlock();
  return poll_until(*context, query, [=] { return patience; });
}

/// Does the call's waiting for it, in a way that lets the watchdog into the driver to end a hang. The call meets any error itself.
void wait_ahead(const culprit_cudart& cudart, const wait_plan& plan) {
  const quiet_calls quiet(cudart);
  if (plan.stream && !is_capturing(cudart, plan.stream->handle()).value_or(true))
    cudart.cudaStreamSynchronize(plan.stream->handle());
  if (!plan.stream && !state().has_open_capture) cudart.cudaDeviceSynchronize();
}

} // namespace

bool may_hang() {
  engine_state& all = state();
  if (!all.has_kernel_that_may_wait.load(std::memory_order_relaxed)) return false;
  const std::lock_guard lock(all.ledger_mutex);
  return all.history.has_checked_launches() || !all.hangs.is_empty();
}

std::pair<cudaError_t, bool> follow_wait(thread_state& thread, const culprit_cudart& cudart, const wait_plan& plan,
                                         const std::function<cudaError_t()>& call) {
  thread.last_launch.is_fresh = false;
  if (!state().has_launched.load(std::memory_order_relaxed)) return {call(), false};
  context_state* context = plan.covers_context ? current_context(thread, cudart) : nullptr;
  ledger_lock lock(state().ledger_mutex);
  bool settles = cover(thread, plan, context ? context->name.id : 0, lock);
  enter_wait(thread, !plan.is_query);
  lock.unlock();

  if (plan.locks_driver) wait_ahead(cudart, plan);
  cudaError_t status = call();
  if (status == cudaErrorNotReady && state().has_undelivered_failure) [[unlikely]]
    status = ask_again(thread, call);
  if (plan.settles_if_idle && status == cudaSuccess)
    settles = (quiet_calls(cudart), cudart.cudaStreamQuery(plan.stream->handle()) == cudaSuccess);
  if (is_sticky(status)) [[unlikely]] {
    lock.lock();
    if (const auto own = state().find_context(thread.latest_wait.context)) thread.context = own;
    const bool is_known = thread.context && thread.context->name.id == thread.latest_wait.context;
    lock.unlock();
    context = is_known ? thread.context.get() : current_context(thread, cudart);
  }
  return {status, leave_wait(thread, context, status, settles)};
}

cudaError_t deliver_in_shim(thread_state& thread, const culprit_cudart& cudart, cudaError_t status,
                            bool is_often_discarded) {
  // The check that follows a rewritten call delivers, since it can throw. But this may be a call among that one's arguments.
  if (thread.open_calls) {
    thread.start(status == cudaErrorNotReady ? activity::polling : activity::in_call);
    thread.open_wait = {status, peek_at_due_code(thread.latest_wait, status)};
    return thread.open_wait->provisional;
  }
  wait at = thread.latest_wait;
  if (is_often_discarded) at.on_behalf_of = std::exchange(at.thread, driver_thread);
  const cudaError_t given = deliver(thread, {}, at, status).status;
  finish_wait(thread, given);
  return given == status ? status : set_last_error(cudart, given);
}

cudaError_t run_wait(thread_state& thread, const culprit_cudart& cudart, const wait_plan& plan,
                     const std::function<cudaError_t()>& call) {
  const auto [status, may_be_due] = follow_wait(thread, cudart, plan, call);
  return may_be_due ? deliver_in_shim(thread, cudart, status, plan.is_often_discarded) : status;
}

} // namespace culprit::runtime
