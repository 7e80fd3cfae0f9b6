#include "runtime/calls/named_stream.h"

namespace culprit::runtime {

stream* named_stream::add(ledger_lock& lock) const {
  launch_history& history = state().history;
  if (handle_ == cudaStreamLegacy || handle_ == cudaStreamPerThread) {
    const stream_kind kind = handle_ == cudaStreamLegacy ? stream_kind::legacy : stream_kind::blocking;
    return name_.context ? &history.add_stream(name_, name_.context, kind, legacy_name(name_.context)) : nullptr;
  }
  lock.unlock();
  const context_state* context = current_context(thread_, cudart_);
  unsigned flags = 0;
  // Asking a stream for its flags would break its capture.
  const bool is_valid =
      context && (quiet_calls(cudart_), !is_capturing(cudart_, handle_).value_or(true) &&
                                            cudart_.cudaStreamGetFlags(handle_, &flags) == cudaSuccess);
  lock.lock();
  if (stream* known = history.find_stream(name_); known || !is_valid) return known;
  const stream_kind kind = flags & cudaStreamNonBlocking ? stream_kind::non_blocking : stream_kind::blocking;
  return &history.add_stream(name_, context->name.id, kind, legacy_name(context->name.id));
}

cudaError_t queue_work(thread_state& thread, culprit_call& call, const std::function<void(stream&, moment)>& then) {
  engine_state& all = state();
  if (!all.has_launched.load(std::memory_order_relaxed)) return call.invoke(&call);
  const named_stream target(thread, call);
  if (target.is_in_seen_capture()) return call.invoke(&call);
  ledger_lock lock(all.ledger_mutex);
  const moment begun = all.history.tick();
  lock.unlock();
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) return status;
  lock.lock();
  if (stream* on = target.find_or_add(lock)) {
    all.history.add_work(*on, begun);
    if (then) then(*on, begun);
  }
  return status;
}

} // namespace culprit::runtime
