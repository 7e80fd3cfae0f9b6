// The shims round cudart's waits and its last error. In code that was not rewritten they give a kernel's failure as the code
// that plain CUDA would have given.
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/deliver.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/watchdog.h"

#include <utility>

namespace culprit::runtime {
namespace {

wait_scope event_scope(cudaEvent_t event) {
  const event_point point = point_of_event(event);
  return {point.epoch ? wait_scope::extent::stream : wait_scope::extent::unknown, point.stream_key, point.epoch};
}

template <class Record> cudaError_t record_event(cudaEvent_t event, cudaStream_t stream, Record record) {
  const wait_scope scope = stream_scope(stream);
  const cudaError_t status = record();
  // A captured event marks no point in time.
  if (status == cudaSuccess)
    remember_event(event, any_capture_open() ? event_point() : event_point{scope.stream_key, scope.epoch});
  return status;
}

cudaError_t last_error(cudaError_t from_cudart, bool clears) {
  thread_state& thread = this_thread();
  cudaError_t status = from_cudart ? from_cudart : thread.owed_error;
  // A read that is thrown away is an open call.
  const bool is_read = thread.open_calls == 0;
  if (is_read && (is_sticky(status) || (status == cudaSuccess && needs_attention()))) {
    status = deliver({check_point::kind::last_error}, status);
    if (from_cudart == cudaSuccess) thread.owed_error = status;
  }
  if (clears) thread.owed_error = cudaSuccess;
  return status;
}

} // namespace
} // namespace culprit::runtime

using namespace culprit::runtime;

#define CULPRIT_STREAM_WAIT_SHIM(name, per_thread)                                                                     \
  extern "C" cudaError_t __wrap_##name(cudaStream_t stream) {                                                          \
    return checked_wait(stream_scope(explicit_stream(stream, per_thread)), [&] { return __real_##name(stream); });     \
  }
CULPRIT_STREAM_WAIT_SHIM(cudaStreamSynchronize, false)
CULPRIT_STREAM_WAIT_SHIM(cudaStreamSynchronize_ptsz, true)
CULPRIT_STREAM_WAIT_SHIM(cudaStreamQuery, false)
CULPRIT_STREAM_WAIT_SHIM(cudaStreamQuery_ptsz, true)

extern "C" {

cudaError_t __wrap_cudaDeviceSynchronize() { return checked_wait(device_scope(), __real_cudaDeviceSynchronize); }

cudaError_t __wrap_cudaEventSynchronize(cudaEvent_t event) {
  return checked_wait(event_scope(event), [&] { return __real_cudaEventSynchronize(event); });
}

cudaError_t __wrap_cudaEventQuery(cudaEvent_t event) {
  return checked_wait(event_scope(event), [&] { return __real_cudaEventQuery(event); });
}

cudaError_t __wrap_cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return record_event(event, explicit_stream(stream, false), [&] { return __real_cudaEventRecord(event, stream); });
}

cudaError_t __wrap_cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
  return record_event(event, explicit_stream(stream, true), [&] { return __real_cudaEventRecord_ptsz(event, stream); });
}

cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream) {
  const wait_scope scope = stream_scope(stream);
  // A marker placed now is the last chance to tell when a kernel that has already failed there ends.
  if (needs_attention()) {
    const std::lock_guard lock(devices().mutex);
    collect();
    advance();
  }
  retire_stream(scope.stream_key);
  return __real_cudaStreamDestroy(stream);
}

cudaError_t __wrap_cudaDeviceReset() {
  const int ordinal = current_device();
  return checked_wait({}, [&] {
    drain(ordinal);
    const std::lock_guard lock(devices().mutex);
    forget_context(ordinal);
    forget_allocations(ordinal);
    unbind(devices().all[ordinal]);
    settle_device(ordinal, take_epoch());
    return __real_cudaDeviceReset();
  });
}

cudaError_t __wrap_cudaGetLastError() { return last_error(__real_cudaGetLastError(), true); }

cudaError_t __wrap_cudaPeekAtLastError() { return last_error(__real_cudaPeekAtLastError(), false); }

} // extern "C"
