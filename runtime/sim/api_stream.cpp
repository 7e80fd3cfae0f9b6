// The runtime API: calls on a stream, other than copies and launches. Compiled for each kind of default stream.
#include "runtime/sim/machine.h"

#include <future>

using namespace culprit::sim;

namespace {

using stream_ref = const std::shared_ptr<stream>&;

cudaError_t wait_for_stream(cudaStream_t handle, std::optional<steady::duration> patience) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    return s.wait(on->gpu, s.all.queue.predecessors(on), patience);
  });
}

cudaError_t record(cudaEvent_t event_handle, cudaStream_t handle) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    event* marker = s.find_event(event_handle);
    if (!marker || &marker->gpu != &on->gpu) return cudaErrorInvalidResourceHandle;
    marker->time = std::make_shared<steady::time_point>();
    marker->recorded = s.all.queue.submit(on, {[time = marker->time](bool) {
                                            *time = steady::now();
                                            return progress::finished;
                                          }});
    return cudaSuccess;
  });
}

/// The function gets a thread of its own, as it may wait for the thread that waits for the stream.
cudaError_t call_on_host(cudaStream_t handle, const std::function<void(cudaError_t)>& function,
                         bool even_after_failure) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    auto run = [&gpu = on->gpu, function, even_after_failure, call = std::shared_future<void>()](bool) mutable {
      if (!call.valid()) {
        if (gpu.sticky != cudaSuccess && !even_after_failure) return progress::finished;
        print_output(gpu);
        call = std::async(std::launch::async, function, gpu.sticky);
      }
      return call.wait_for(std::chrono::microseconds(200)) == std::future_status::ready ? progress::finished
                                                                                        : progress::waiting;
    };
    s.all.queue.submit(on, {.run = std::move(run), .outlives_context = true});
    return cudaSuccess;
  });
}

/// Hints about where managed memory should be never change a result, so only the range is checked.
cudaError_t check_managed(const void* pointer, std::size_t size, cudaStream_t handle) {
  return with_stream(or_default(handle), [&](session& s, stream_ref) {
    return s.all.memory.is_managed(address_of(pointer), size) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

} // namespace

cudaError_t cudaStreamSynchronize(cudaStream_t handle) { return wait_for_stream(handle, std::nullopt); }
cudaError_t cudaStreamQuery(cudaStream_t handle) { return wait_for_stream(handle, query_patience); }

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  return with_stream(or_default(handle), [&](session&, stream_ref on) { return give(flags, on->flags); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  return with_stream(or_default(handle), [&](session&, stream_ref on) { return give(priority, on->priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  return with_stream(or_default(handle), [&](session&, stream_ref on) { return give(id, on->id); });
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t handle, int* ordinal) {
  return with_stream(or_default(handle), [&](session&, stream_ref on) { return give(ordinal, on->gpu.ordinal); });
}
#endif

// A program that begins a capture is refused when it is built.
cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return with_stream(or_default(handle),
                     [&](session&, stream_ref) { return give(status, cudaStreamCaptureStatusNone); });
}

cudaError_t cudaEventRecord(cudaEvent_t event_handle, cudaStream_t handle) { return record(event_handle, handle); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event_handle, cudaStream_t handle, unsigned flags) {
  return flags != 0 ? note(cudaErrorInvalidValue) : record(event_handle, handle);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event_handle, unsigned flags) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const event* awaited = s.find_event(event_handle);
    if (!awaited) return cudaErrorInvalidResourceHandle;
    if (flags != 0) return cudaErrorInvalidValue;
    if (awaited->recorded) s.all.queue.submit(on, {.after = {*awaited->recorded}});
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  if (!function) return note(cudaErrorInvalidValue);
  return call_on_host(handle, [=](cudaError_t) { function(data); }, false);
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function, void* data, unsigned flags) {
  if (!function || flags != 0) return note(cudaErrorInvalidValue);
  return call_on_host(handle, [=](cudaError_t status) { function(handle, status, data); }, true);
}

cudaError_t cudaMallocAsync(void** out, std::size_t size, cudaStream_t handle) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    if (!out) return cudaErrorInvalidValue;
    const auto attempt = [&] { return pointer_to(s.all.memory.allocate(size, memory_kind::device, on->gpu.ordinal)); };
    *out = size == 0 ? nullptr : attempt();
    if (*out || size == 0) return cudaSuccess;
    // Memory that was freed earlier in the stream is there to be used again.
    if (const cudaError_t error = s.wait(on->gpu, {end_of(on)})) return error;
    return (*out = attempt()) ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const auto is_allocated = [&memory = s.all.memory, address = address_of(pointer)] {
      const allocation* known = memory.find(address);
      return known && known->address == address && known->kind == memory_kind::device;
    };
    if (!is_allocated()) return pointer ? cudaErrorInvalidValue : cudaSuccess;
    s.all.queue.submit(on, {[&memory = s.all.memory, is_allocated, pointer](bool) {
                         if (is_allocated()) memory.release(address_of(pointer));
                         return progress::finished;
                       }});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t handle, void* pointer, std::size_t size, unsigned) {
  return check_managed(pointer, size, handle);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t size, memory_location, unsigned,
                                 cudaStream_t handle) {
#else
cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t size, memory_location, cudaStream_t handle) {
#endif
  return check_managed(pointer, size, handle);
}
