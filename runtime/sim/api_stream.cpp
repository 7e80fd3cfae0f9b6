// The runtime API: calls on a stream, other than copies, launches and graphs. Compiled for each kind of default stream.
#include "runtime/sim/submit.h"

#include <algorithm>
#include <utility>

using namespace culprit::sim;

namespace {

cudaError_t wait_for_stream(cudaStream_t handle, std::optional<steady::duration> patience) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const cudaError_t error = check_not_captured(s, *on);
    return error ? error : s.wait(on->gpu, s.all.queue.predecessors(on), patience);
  });
}

cudaError_t record(cudaEvent_t event_handle, cudaStream_t handle, unsigned flags) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    event* marker = s.find_event(event_handle);
    if (!marker || &marker->gpu != &on->gpu) return cudaErrorInvalidResourceHandle;
    if (flags != 0 && (flags != cudaEventRecordExternal || !on->capturing)) return cudaErrorInvalidValue;
    if (!on->capturing || flags != 0) return submit(s, on, record_work{event_handle});
    marker->captured_in = on->capturing->shared_from_this();
    marker->captured_nodes = on->captured_tail;
    return cudaSuccess;
  });
}

/// Makes the stream part of the capture in which the event was recorded.
cudaError_t join_capture(stream_ref on, const event& awaited) {
  capture& open = *awaited.captured_in;
  if (open.has_ended) return cudaErrorInvalidValue;
  if (on->is_legacy || (on->capturing && on->capturing != &open)) {
    open.is_invalidated = true;
    return on->is_legacy ? cudaErrorStreamCaptureImplicit : cudaErrorStreamCaptureMerge;
  }
  if (!std::exchange(on->capturing, &open)) open.streams.push_back(on);
  for (const cudaGraphNode_t node : awaited.captured_nodes)
    if (std::ranges::count(on->captured_tail, node) == 0) on->captured_tail.push_back(node);
  return cudaSuccess;
}

cudaError_t allocate_in_order(session& s, stream_ref on, void** out, std::size_t size, int device) {
  if (!out) return cudaErrorInvalidValue;
  *out = nullptr;
  if (size == 0) return cudaSuccess;
  allocation wanted{.size = size, .device = device};
  if (on->capturing) {
    *out = pointer_to(wanted.address = s.all.memory.reserve(wanted));
    return *out ? submit(s, on, std::make_shared<graph_allocation>(s.all.memory, wanted)) : cudaErrorMemoryAllocation;
  }
  if ((*out = pointer_to(s.all.memory.allocate(wanted)))) return cudaSuccess;
  // Memory that was freed earlier in the stream is there to be used again.
  if (const cudaError_t error = s.wait(on->gpu, {end_of(on)})) return error;
  return (*out = pointer_to(s.all.memory.allocate(wanted))) ? cudaSuccess : cudaErrorMemoryAllocation;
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

cudaError_t cudaStreamSetAttribute(cudaStream_t handle, cudaStreamAttrID attribute, const cudaStreamAttrValue* value) {
  return with_stream(or_default(handle), [&](session&, stream_ref on) {
    return value ? give(&on->attributes[attribute], *value) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t handle, cudaStreamAttrID attribute, cudaStreamAttrValue* value) {
  return with_stream(or_default(handle),
                     [&](session&, stream_ref on) { return give(value, on->attributes[attribute]); });
}

cudaError_t cudaEventRecord(cudaEvent_t event_handle, cudaStream_t handle) { return record(event_handle, handle, 0); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event_handle, cudaStream_t handle, unsigned flags) {
  return record(event_handle, handle, flags);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event_handle, unsigned flags) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const event* awaited = s.find_event(event_handle);
    if (!awaited) return cudaErrorInvalidResourceHandle;
    if (flags != 0 && (flags != cudaEventWaitExternal || !on->capturing)) return cudaErrorInvalidValue;
    if (flags == 0 && awaited->captured_in) return join_capture(on, *awaited);
    if (flags != 0 || !on->capturing) return submit(s, on, wait_work{event_handle});
    if (!awaited->recorded) return cudaSuccess;
    on->capturing->is_invalidated = true;
    return cudaErrorStreamCaptureIsolation;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  if (!function) return note(cudaErrorInvalidValue);
  return with_stream(or_default(handle),
                     [&](session& s, stream_ref on) { return submit(s, on, cudaHostNodeParams{function, data}); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function, void* data, unsigned flags) {
  if (!function || flags != 0) return note(cudaErrorInvalidValue);
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    if (const cudaError_t error = check_not_captured(s, *on)) return error;
    queue_host_call(s, on, [=](cudaError_t status) { function(handle, status, data); }, true);
    return cudaSuccess;
  });
}

cudaError_t cudaMallocAsync(void** out, std::size_t size, cudaStream_t handle) {
  return with_stream(or_default(handle),
                     [&](session& s, stream_ref on) { return allocate_in_order(s, on, out, size, on->gpu.ordinal); });
}

cudaError_t cudaMallocFromPoolAsync(void** out, std::size_t size, cudaMemPool_t pool, cudaStream_t handle) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const auto found = s.all.pools.find(pool);
    return found == s.all.pools.end() ? cudaErrorInvalidValue
                                      : allocate_in_order(s, on, out, size, found->second.device);
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const allocation* known = s.all.memory.find_even_if_reserved(address_of(pointer));
    if (!known || known->address != address_of(pointer) || known->kind != memory_kind::device)
      return pointer ? cudaErrorInvalidValue : cudaSuccess;
    return submit(s, on, free_work{known->address});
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
