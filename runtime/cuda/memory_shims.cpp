// The shims round cudart's allocations. A failed one has a size to report, a free is a wait, and --bounds tracks both.
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/deliver.h"

namespace culprit::runtime {
namespace {

/// Under --bounds it keeps one allocation's end, and a little beyond, from being the next one's start.
constexpr size_t padding_bytes = 256;

/// `allocate` takes the size to ask for.
template <class Allocate>
cudaError_t allocated(const char* function, void** result, size_t bytes, allocation_kind kind, Allocate allocate) {
  const bool is_tracked = any_unit_checks_bounds() && bytes > 0 && bytes < detail::span_freed;
  const size_t asked = is_tracked ? bytes + padding_bytes : bytes;
  const cudaError_t older = is_tracked ? __real_cudaPeekAtLastError() : cudaSuccess;
  cudaError_t status = allocate(asked);
  if (status == cudaErrorMemoryAllocation && is_tracked && release_held_allocations()) {
    __real_cudaGetLastError();
    if (older) this_thread().owed_error = older;
    status = allocate(asked);
  }
  if (status != cudaSuccess)
    this_thread().last_call = {function, status, bytes, transfer_direction::unknown};
  else if (is_tracked)
    track_allocation(*result, bytes, kind);
  return status;
}

/// An allocation in a graph belongs to no time that the table could follow.
template <class Allocate>
cudaError_t allocated_on_stream(const char* function, void** result, size_t bytes, cudaStream_t stream,
                                Allocate allocate) {
  if (any_unit_checks_bounds() && is_capturing(stream).value_or(false)) return allocate(bytes);
  return allocated(function, result, bytes, allocation_kind::pooled, allocate);
}

} // namespace
} // namespace culprit::runtime

using namespace culprit::runtime;

#define CULPRIT_POOL_SHIMS(suffix, per_thread)                                                                         \
  cudaError_t __wrap_cudaMallocAsync##suffix(void** result, size_t bytes, cudaStream_t stream) {                       \
    return allocated_on_stream("cudaMallocAsync", result, bytes, explicit_stream(stream, per_thread),                  \
                               [&](size_t asked) { return __real_cudaMallocAsync##suffix(result, asked, stream); });   \
  }                                                                                                                    \
  cudaError_t __wrap_cudaMallocFromPoolAsync##suffix(void** result, size_t bytes, cudaMemPool_t pool,                  \
                                                     cudaStream_t stream) {                                            \
    return allocated_on_stream(                                                                                        \
        "cudaMallocFromPoolAsync", result, bytes, explicit_stream(stream, per_thread),                                 \
        [&](size_t asked) { return __real_cudaMallocFromPoolAsync##suffix(result, asked, pool, stream); });            \
  }                                                                                                                    \
  cudaError_t __wrap_cudaFreeAsync##suffix(void* pointer, cudaStream_t stream) {                                       \
    if (any_unit_checks_bounds()) untrack_on_stream(pointer, explicit_stream(stream, per_thread));                     \
    return __real_cudaFreeAsync##suffix(pointer, stream);                                                              \
  }

extern "C" {

CULPRIT_POOL_SHIMS(, false)
CULPRIT_POOL_SHIMS(_ptsz, true)

cudaError_t __wrap_cudaMalloc(void** result, size_t bytes) {
  return allocated("cudaMalloc", result, bytes, allocation_kind::device,
                   [&](size_t asked) { return __real_cudaMalloc(result, asked); });
}

cudaError_t __wrap_cudaMallocManaged(void** result, size_t bytes, unsigned flags) {
  return allocated("cudaMallocManaged", result, bytes, allocation_kind::device,
                   [&](size_t asked) { return __real_cudaMallocManaged(result, asked, flags); });
}

cudaError_t __wrap_cudaMallocHost(void** result, size_t bytes) {
  return allocated("cudaMallocHost", result, bytes, allocation_kind::pinned,
                   [&](size_t asked) { return __real_cudaMallocHost(result, asked); });
}

cudaError_t __wrap_cudaHostAlloc(void** result, size_t bytes, unsigned flags) {
  return allocated("cudaHostAlloc", result, bytes, allocation_kind::pinned,
                   [&](size_t asked) { return __real_cudaHostAlloc(result, asked, flags); });
}

cudaError_t __wrap_cudaMallocPitch(void** result, size_t* pitch, size_t width, size_t height) {
  const bool is_tracked = any_unit_checks_bounds() && width && height;
  // One more row is the padding.
  const cudaError_t status = __real_cudaMallocPitch(result, pitch, width, height + is_tracked);
  if (status != cudaSuccess)
    this_thread().last_call = {"cudaMallocPitch", status, width * height, culprit::transfer_direction::unknown};
  else if (is_tracked)
    track_allocation(*result, *pitch * height, allocation_kind::device);
  return status;
}

cudaError_t __wrap_cudaMalloc3D(cudaPitchedPtr* result, cudaExtent extent) {
  const size_t rows = extent.height * extent.depth;
  const bool is_tracked = any_unit_checks_bounds() && extent.width && rows;
  const cudaError_t status = __real_cudaMalloc3D(result, is_tracked ? cudaExtent{extent.width, rows + 1, 1} : extent);
  if (status != cudaSuccess) {
    this_thread().last_call = {"cudaMalloc3D", status, extent.width * rows, culprit::transfer_direction::unknown};
  } else if (is_tracked) {
    result->ysize = extent.height;
    track_allocation(result->ptr, result->pitch * rows, allocation_kind::device);
  }
  return status;
}

cudaError_t __wrap_cudaFree(void* pointer) {
  return checked_wait({}, [&] { return any_unit_checks_bounds() ? free_or_hold(pointer) : __real_cudaFree(pointer); });
}

cudaError_t __wrap_cudaFreeHost(void* pointer) {
  return checked_wait({}, [&] {
    if (any_unit_checks_bounds()) untrack_pinned(pointer);
    return __real_cudaFreeHost(pointer);
  });
}

cudaError_t __wrap_cudaFreeArray(cudaArray_t array) {
  return checked_wait({}, [&] { return __real_cudaFreeArray(array); });
}

} // extern "C"
