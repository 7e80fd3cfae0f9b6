// From the stream that a call names to the engine's own record of it.
#pragma once

#include "runtime/process/contexts.h"

namespace culprit::runtime {

/// The default stream by its explicit name.
inline cudaStream_t stream_of(const culprit_call& call) {
  return call.stream ? call.stream : call.is_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
}

inline stream_name legacy_name(context_id context) { return {cudaStreamLegacy, context, 0}; }

class named_stream {
public:
  /// It may call cudart, so it needs the ledger to be unlocked. `context` is the thread's current one, if the caller knows it.
  named_stream(thread_state& thread, const culprit_cudart& cudart, cudaStream_t handle,
               context_state* context = nullptr)
      : thread_(thread), cudart_(cudart), handle_(handle), name_{handle} {
    if (handle != cudaStreamLegacy && handle != cudaStreamPerThread) return;
    if (!context) context = current_context(thread, cudart);
    name_.context = context ? context->name.id : 0;
    name_.thread = handle == cudaStreamPerThread ? thread.id : 0;
  }
  named_stream(thread_state& thread, const culprit_call& call) : named_stream(thread, *call.cudart, stream_of(call)) {}

  const stream_name& name() const { return name_; }
  cudaStream_t handle() const { return handle_; }
  /// Whether work given to it now goes into a graph, as far as a capture that the engine has seen could make it so.
  bool is_in_seen_capture() const {
    return state().has_open_capture.load(std::memory_order_relaxed) && is_capturing(cudart_, handle_).value_or(false);
  }

  /// Null if the handle is not valid. The first time that a stream is met, this unlocks the ledger to ask cudart what kind it is.
  stream* find_or_add(ledger_lock& lock) const {
    stream* known = state().history.find_stream(name_);
    return known ? known : add(lock);
  }

private:
  stream* add(ledger_lock& lock) const;

  thread_state& thread_;
  const culprit_cudart& cudart_;
  cudaStream_t handle_;
  stream_name name_;
};

/// Makes a call that puts work on its stream, and notes the order that this creates: work on the legacy stream comes after that
/// of every blocking stream, and the other way round. `then` may add to that, under the ledger's mutex.
cudaError_t queue_work(thread_state& thread, culprit_call& call,
                       const std::function<void(stream& on, moment begun)>& then = nullptr);

} // namespace culprit::runtime
