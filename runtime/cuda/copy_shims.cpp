// The shims round cudart's copies. A blocking copy is a wait, and a failed one has a size and a direction to report.
#include "runtime/core/values.h"
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/deliver.h"
#include "runtime/cuda/pointers.h"

namespace culprit::runtime {
namespace {

struct transfer {
  const char* function;
  const void* to;
  const void* from;
  size_t bytes;
  cudaMemcpyKind kind;
  /// The bytes are contiguous at both ends.
  bool is_linear = false;
};

transfer_direction direction_of(const transfer& copy) {
  switch (copy.kind) {
  case cudaMemcpyHostToDevice: return transfer_direction::to_device;
  case cudaMemcpyDeviceToHost: return transfer_direction::to_host;
  case cudaMemcpyDeviceToDevice: return transfer_direction::on_device;
  case cudaMemcpyDefault: break;
  default: return transfer_direction::unknown;
  }
  if (!copy.to || !copy.from) return transfer_direction::unknown;
  const bool to_device = is_device_memory(copy.to), from_device = is_device_memory(copy.from);
  if (to_device) return from_device ? transfer_direction::on_device : transfer_direction::to_device;
  return from_device ? transfer_direction::to_host : transfer_direction::unknown;
}

/// Under --bounds an allocation is padded or held after its free, so cudart would no longer refuse these.
cudaError_t refuse_if_outside(const void* first, const void* second, size_t bytes) {
  if (!any_unit_checks_bounds() || (fits_allocation(first, bytes) && fits_allocation(second, bytes)))
    return cudaSuccess;
  consume_last_error();
  return this_thread().owed_error = cudaErrorInvalidValue;
}

template <class Copy> cudaError_t noted(const transfer& copy, Copy copy_for_real) {
  if (options().trace_transfers || options().log == log_level::trace)
    log(log_level::errors,
        copy.function + std::string(": ") + bytes_text(copy.bytes) + direction_text(direction_of(copy)));
  cudaError_t status = copy.is_linear ? refuse_if_outside(copy.to, copy.from, copy.bytes) : cudaSuccess;
  if (status == cudaSuccess) status = copy_for_real();
  if (status != cudaSuccess) this_thread().last_call = {copy.function, status, copy.bytes, direction_of(copy)};
  return status;
}

template <class Copy> cudaError_t blocking(const transfer& copy, bool per_thread, Copy copy_for_real) {
  wait_scope scope = stream_scope(explicit_stream(nullptr, per_thread));
  // The legacy stream also waits for other streams. And only a copy to the host is sure to have waited at all.
  if (!per_thread) scope.covers = wait_scope::extent::unknown;
  if (copy.kind != cudaMemcpyDeviceToHost || copy.bytes == 0) scope.epoch = 0;
  return checked_wait(scope, [&] { return noted(copy, copy_for_real); });
}

size_t bytes_of(const cudaMemcpy3DParms* copy) {
  return copy ? copy->extent.width * copy->extent.height * copy->extent.depth : 0;
}

} // namespace
} // namespace culprit::runtime

using namespace culprit::runtime;

#define CULPRIT_UNPACK(...) __VA_ARGS__
#define CULPRIT_BLOCKING_SHIMS(name, parameters, arguments, description)                                               \
  extern "C" cudaError_t __wrap_##name parameters {                                                                    \
    return blocking({#name, CULPRIT_UNPACK description}, false, [&] { return __real_##name arguments; });              \
  }                                                                                                                    \
  extern "C" cudaError_t __wrap_##name##_ptds parameters {                                                             \
    return blocking({#name, CULPRIT_UNPACK description}, true, [&] { return __real_##name##_ptds arguments; });        \
  }
#define CULPRIT_QUEUED_SHIMS(name, parameters, arguments, description)                                                 \
  extern "C" cudaError_t __wrap_##name parameters {                                                                    \
    return noted({#name, CULPRIT_UNPACK description}, [&] { return __real_##name arguments; });                        \
  }                                                                                                                    \
  extern "C" cudaError_t __wrap_##name##_ptsz parameters {                                                             \
    return noted({#name, CULPRIT_UNPACK description}, [&] { return __real_##name##_ptsz arguments; });                 \
  }

// clang-format off
CULPRIT_BLOCKING_SHIMS(cudaMemcpy,
    (void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
    (to, from, bytes, kind), (to, from, bytes, kind, true))
CULPRIT_QUEUED_SHIMS(cudaMemcpyAsync,
    (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
    (to, from, bytes, kind, stream), (to, from, bytes, kind, true))
CULPRIT_BLOCKING_SHIMS(cudaMemcpy2D,
    (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind),
    (to, to_pitch, from, from_pitch, width, height, kind), (to, from, width * height, kind))
CULPRIT_QUEUED_SHIMS(cudaMemcpy2DAsync,
    (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind,
     cudaStream_t stream),
    (to, to_pitch, from, from_pitch, width, height, kind, stream), (to, from, width * height, kind))
CULPRIT_BLOCKING_SHIMS(cudaMemcpy3D,
    (const cudaMemcpy3DParms* copy),
    (copy), (nullptr, nullptr, bytes_of(copy), copy ? copy->kind : cudaMemcpyDefault))
CULPRIT_BLOCKING_SHIMS(cudaMemcpy2DFromArray,
    (void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height, cudaMemcpyKind kind),
    (to, pitch, from, x, y, width, height, kind), (to, nullptr, width * height, kind))
CULPRIT_BLOCKING_SHIMS(cudaMemcpy2DToArray,
    (cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height, cudaMemcpyKind kind),
    (to, x, y, from, pitch, width, height, kind), (nullptr, from, width * height, kind))
CULPRIT_BLOCKING_SHIMS(cudaMemcpyToSymbol,
    (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
    (symbol, from, bytes, offset, kind), (nullptr, from, bytes, kind))
CULPRIT_BLOCKING_SHIMS(cudaMemcpyFromSymbol,
    (void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind),
    (to, symbol, bytes, offset, kind), (to, nullptr, bytes, kind))
// clang-format on

extern "C" cudaError_t __wrap_cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return blocking({"cudaMemcpyPeer", to, from, bytes, cudaMemcpyDeviceToDevice}, false,
                  [&] { return __real_cudaMemcpyPeer(to, to_device, from, from_device, bytes); });
}

#define CULPRIT_MEMSET_SHIM(name, parameters, arguments)                                                               \
  extern "C" cudaError_t __wrap_##name parameters {                                                                    \
    const cudaError_t status = refuse_if_outside(to, nullptr, bytes);                                                  \
    return status ? status : __real_##name arguments;                                                                  \
  }
CULPRIT_MEMSET_SHIM(cudaMemset, (void* to, int value, size_t bytes), (to, value, bytes))
CULPRIT_MEMSET_SHIM(cudaMemset_ptds, (void* to, int value, size_t bytes), (to, value, bytes))
CULPRIT_MEMSET_SHIM(cudaMemsetAsync, (void* to, int value, size_t bytes, cudaStream_t stream),
                    (to, value, bytes, stream))
CULPRIT_MEMSET_SHIM(cudaMemsetAsync_ptsz, (void* to, int value, size_t bytes, cudaStream_t stream),
                    (to, value, bytes, stream))
