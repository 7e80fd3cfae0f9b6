// The calls that do nothing but wait: for a stream, an event or the device.
#include "runtime/calls/handlers.h"
#include "runtime/calls/run_wait.h"
#include "runtime/process/contexts.h"
#include "runtime/process/lifetime.h"
#include "runtime/process/waits.h"

namespace culprit::runtime::handle {

cudaError_t waits_for_device(thread_state& thread, culprit_call& call) {
  return run_wait(thread, *call.cudart, {.covers_context = true}, [&] { return call.invoke(&call); });
}

cudaError_t waits_for_stream(thread_state& thread, culprit_call& call) {
  const named_stream awaited(thread, call);
  return run_wait(thread, *call.cudart, {.stream = &awaited, .is_query = call.is_query},
                  [&] { return call.invoke(&call); });
}

cudaError_t waits_for_event(thread_state& thread, culprit_call& call) {
  return run_wait(thread, *call.cudart, {.events = {call.event, call.second_event}, .is_query = call.is_query},
                  [&] { return call.invoke(&call); });
}

cudaError_t resets_device(thread_state& thread, culprit_call& call) {
  thread.last_launch.is_fresh = false;
  if (with_ledger([] { return state().contexts.empty(); })) return call.invoke(&call);
  if (!current_context(thread, *call.cudart)) return call.invoke(&call);
  const std::shared_ptr<context_state> context = thread.context;
  drain(thread, context);
  // A reset does not bring back a context that has died, so the engine goes on giving its first cause.
  const bool has_died = with_ledger([&] { return context->first_cause != nullptr; });
  if (!has_died) retire_context(*context);
  const cudaError_t status = call.invoke(&call);
  // Programs reset a device in order to clean up after a failure that they have been told of.
  if (const std::lock_guard lock(state().ledger_mutex); has_died && context->first_cause->is_delivered())
    thread.latest_wait.context = 0;
  return deliver_in_shim(thread, *call.cudart, status);
}

} // namespace culprit::runtime::handle
