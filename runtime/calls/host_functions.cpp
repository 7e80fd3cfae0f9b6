#include "runtime/calls/host_functions.h"

#include "runtime/calls/handlers.h"
#include "runtime/calls/named_stream.h"
#include "runtime/process/holds.h"
#include "runtime/process/site_reports.h"

// The functions that cudart calls here run on a thread of the driver's, where no CUDA call is allowed.
namespace culprit::runtime {
namespace {

std::shared_ptr<failure> due_at(const wait& at) {
  return choose_due(state().failures.open(), at, [](const failure& failed) { return !failed.is_handled(); });
}

/// Needs the ledger's mutex. The thread that queued a function which is skipped must hear why, even if another is told first.
bool is_skipped(const wait& at, thread_id queued_by) {
  const std::shared_ptr<failure> due = due_at(at);
  if (due) add_launcher(*due, at, queued_by);
  return due != nullptr;
}

struct stream_function {
  cudaHostFn_t function;
  cudaStreamCallback_t callback;
  void* data;
  thread_id queued_by;
  std::list<queued_function>::iterator queued;
};

/// Returns what the function or callback is to be told: a failure's code, or cudaSuccess.
cudaError_t reach(const stream_function& reached, bool has_stream_succeeded) {
  const std::lock_guard lock(state().ledger_mutex);
  const wait at = std::move(reached.queued->at);
  state().queued_functions.erase(reached.queued);
  if (!has_stream_succeeded) return cudaSuccess;
  settle(at);
  if (!is_skipped(at, reached.queued_by)) return cudaSuccess;
  const std::shared_ptr<failure> due = due_at(at);
  if (reached.callback) tell(due, at);
  return code_of(*due);
}

void run_function(void* argument) {
  const std::unique_ptr<stream_function> reached(static_cast<stream_function*>(argument));
  if (reach(*reached, true) == cudaSuccess) reached->function(reached->data);
}

void run_callback(cudaStream_t stream, cudaError_t status, void* argument) {
  const std::unique_ptr<stream_function> reached(static_cast<stream_function*>(argument));
  const cudaError_t code = reach(*reached, status == cudaSuccess);
  reached->callback(stream, status ? status : code, reached->data);
}

cudaError_t queue_function(thread_state& thread, culprit_call& call) {
  engine_state& all = state();
  // A captured function becomes a host node, which is dealt with when its graph is instantiated.
  if (!all.has_launched || (!call.host_function && !call.callback) ||
      (quiet_calls(*call.cudart), is_capturing(*call.cudart, stream_of(call)).value_or(true)))
    return call.invoke(&call);
  const named_stream target(thread, call);
  ledger_lock lock(all.ledger_mutex);
  stream* on = target.find_or_add(lock);
  if (!on) return lock.unlock(), call.invoke(&call);

  wait at{.thread = driver_thread, .begun = all.history.tick(), .context = on->context};
  if (call.callback) at.on_behalf_of = thread.id;
  all.history.add_work(*on, at.begun);
  at.covered = on->after;
  at.covered.extend(on->id, at.begun);
  const auto queued =
      all.queued_functions.insert(all.queued_functions.end(), {std::move(at), call.callback != nullptr});
  if (call.callback && all.history.has_checked_launches()) {
    all.has_new_wait = true;
    all.wake_keeper.notify_one();
  }
  lock.unlock();

  auto* const wrapped = new stream_function{call.host_function, call.callback, call.host_data, thread.id, queued};
  call.host_function = run_function;
  call.callback = run_callback;
  call.host_data = wrapped;
  const cudaError_t status = call.invoke(&call);
  if (status == cudaSuccess) return status;
  reach(*wrapped, false);
  delete wrapped;
  return status;
}

/// Needs the ledger's mutex.
bool is_node_skipped(host_node& node) {
  engine_state& all = state();
  const u64 replay = node.next_replay++;
  collect_records();
  if (all.failures.open().empty()) return false;
  for (const auto& context : all.contexts) {
    for (const launch& made : all.history.unsettled_launches(context->name.id)) {
      if (!made.graph || made.graph->executable != node.executable || made.replay != replay) continue;
      wait at{.thread = driver_thread, .begun = made.number, .context = made.context};
      if (const stream* on = all.history.find_stream(made.stream)) at.covered.merge(on->after, made.number);
      at.covered.extend(made.stream, made.number);
      return is_skipped(at, made.thread);
    }
  }
  // The graph was launched out of sight, so any failure may be ahead of the node.
  return std::ranges::any_of(all.failures.open(),
                             [](const auto& failed) { return !failed->is_delivered() && !failed->is_handled(); });
}

} // namespace

void run_host_node(void* argument) {
  host_node& node = *static_cast<host_node*>(argument);
  ledger_lock lock(state().ledger_mutex);
  const host_node reached = node;
  if (is_node_skipped(node)) return;
  lock.unlock();
  reached.function(reached.data);
}

namespace handle {

cudaError_t queues_host_function(thread_state& thread, culprit_call& call) { return queue_function(thread, call); }

cudaError_t queues_callback(thread_state& thread, culprit_call& call) { return queue_function(thread, call); }

} // namespace handle
} // namespace culprit::runtime
