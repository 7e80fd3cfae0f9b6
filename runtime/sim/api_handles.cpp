// The runtime API: the making and destroying of streams and events, and waits on events.
#include "runtime/sim/hardware.h"
#include "runtime/sim/machine.h"

#include <algorithm>

using namespace culprit::sim;

namespace {

cudaError_t create_stream(cudaStream_t* out, unsigned flags, int priority) {
  return with_context([&](session& s) {
    if (!out || flags & ~cudaStreamNonBlocking) return cudaErrorInvalidValue;
    const u64 id = ++s.all.last_handle;
    *out = pointer_to<CUstream_st>(id);
    priority = std::clamp(priority, hardware::greatest_priority, hardware::least_priority);
    s.all.streams[*out] = std::make_shared<stream>(stream{s.gpu, flags, priority, id});
    return cudaSuccess;
  });
}

cudaError_t create_event(cudaEvent_t* out, unsigned flags) {
  return with_context([&](session& s) {
    if (!out || flags & ~(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
      return cudaErrorInvalidValue;
    *out = pointer_to<CUevent_st>(++s.all.last_handle);
    s.all.events.emplace(*out, event{s.gpu, flags});
    return cudaSuccess;
  });
}

cudaError_t wait_for_event(cudaEvent_t handle, std::optional<steady::duration> patience) {
  return with_context([&](session& s) {
    const event* awaited = s.find_event(handle);
    if (!awaited) return cudaErrorInvalidResourceHandle;
    if (awaited->captured_in) {
      awaited->captured_in->is_invalidated = true;
      return cudaErrorCapturedEvent;
    }
    return awaited->recorded ? s.wait(awaited->gpu, {*awaited->recorded}, patience) : cudaSuccess;
  });
}

} // namespace

cudaError_t cudaStreamCreate(cudaStream_t* out) { return create_stream(out, 0, 0); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* out, unsigned flags) { return create_stream(out, flags, 0); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* out, unsigned flags, int priority) {
  return create_stream(out, flags, priority);
}

// The queue keeps a stream that still has work.
cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return with_context(
      [&](session& s) { return s.all.streams.erase(handle) ? cudaSuccess : cudaErrorInvalidResourceHandle; });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  if (!mode) return note(cudaErrorInvalidValue);
  std::swap(*mode, host_thread::current().capture_mode);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* out) { return create_event(out, 0); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* out, unsigned flags) { return create_event(out, flags); }

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return with_context(
      [&](session& s) { return s.all.events.erase(handle) ? cudaSuccess : cudaErrorInvalidResourceHandle; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) { return wait_for_event(handle, std::nullopt); }
cudaError_t cudaEventQuery(cudaEvent_t handle) { return wait_for_event(handle, query_patience); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return with_context([&](session& s) {
    const event *first = s.find_event(start), *second = s.find_event(end);
    for (const event* each : {first, second})
      if (!each || !each->recorded || each->flags & cudaEventDisableTiming || &each->gpu != &first->gpu)
        return cudaErrorInvalidResourceHandle;
    const auto from = first->time, to = second->time;
    if (const cudaError_t error = s.wait(first->gpu, {*first->recorded, *second->recorded}, query_patience))
      return error;
    return give(milliseconds, std::chrono::duration<float, std::milli>(*to - *from).count());
  });
}
