// The calls that make and destroy streams and events, and that order one stream's work after another's.
#include "runtime/calls/handlers.h"
#include "runtime/calls/named_stream.h"
#include "runtime/process/contexts.h"

namespace culprit::runtime::handle {

cudaError_t creates_stream(thread_state& thread, culprit_call& call) {
  const cudaError_t status = call.invoke(&call);
  const context_state* context = status == cudaSuccess ? current_context(thread, *call.cudart) : nullptr;
  if (!context) return status;
  const stream_kind kind = call.flags & cudaStreamNonBlocking ? stream_kind::non_blocking : stream_kind::blocking;
  const std::lock_guard lock(state().ledger_mutex);
  state().history.add_stream({*call.result}, context->name.id, kind, legacy_name(context->name.id));
  return status;
}

cudaError_t destroys_stream(thread_state&, culprit_call& call) {
  {
    const std::lock_guard handles(state().handles_mutex);
    const std::lock_guard lock(state().ledger_mutex);
    if (stream* destroyed = state().history.find_stream(stream_name{call.stream}))
      state().history.destroy_stream(*destroyed);
  }
  return call.invoke(&call);
}

cudaError_t records_event(thread_state& thread, culprit_call& call) {
  if (!state().has_launched.load(std::memory_order_relaxed)) return call.invoke(&call);
  // An answer that the prober gets meanwhile may be for either place, so the event has none until cudart has moved it.
  with_ledger([&] { state().history.forget_event(call.event); });
  return queue_work(thread, call,
                    [&](stream& on, moment begun) { state().history.record_event(call.event, on, begun); });
}

cudaError_t orders_after_event(thread_state& thread, culprit_call& call) {
  return queue_work(thread, call, [&](stream& on, moment) { state().history.order_after_event(on, call.event); });
}

cudaError_t destroys_event(thread_state&, culprit_call& call) {
  if (state().has_launched.load(std::memory_order_relaxed)) {
    const std::lock_guard handles(state().handles_mutex);
    const std::lock_guard lock(state().ledger_mutex);
    state().history.forget_event(call.event);
  }
  return call.invoke(&call);
}

cudaError_t may_block(thread_state&, culprit_call& call) { return call.invoke(&call); }

} // namespace culprit::runtime::handle
