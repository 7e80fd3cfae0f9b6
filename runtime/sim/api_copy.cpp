// The runtime API: copies and fills. Compiled for each kind of default stream.
#include "runtime/sim/transfer.h"

using namespace culprit::sim;
using std::size_t;

namespace {

strided rows(const void* pointer, size_t pitch = 0) { return {address_of(pointer), pitch, 0}; }

strided slices(const cudaPitchedPtr& whole) { return {address_of(whole.ptr), whole.pitch, whole.pitch * whole.ysize}; }

cudaError_t copy_volume(const cudaMemcpy3DParms* asked, cudaStream_t handle, blocking mode) {
  return asked ? copy(*asked, or_default(handle), mode) : note(cudaErrorInvalidValue);
}

/// One end of a copy that is in an array. `x` is in bytes.
struct array_place {
  cudaArray_const_t array;
  size_t x, y;
};

/// A height of 0 stands for bytes that run on from one row to the next.
cudaError_t locate_end(array_place at, size_t width, size_t height, strided& found) {
  return with_context([&](session& s) {
    const image* const array = s.all.images.find_array(at.array);
    if (!array) return cudaErrorInvalidResourceHandle;
    if (at.x > array->row_pitch || at.y + height > array->size.y || (height != 0 && width > array->row_pitch - at.x))
      return cudaErrorInvalidValue;
    found = {array->address_of(0, at.y, 0) + at.x, array->row_pitch, 0};
    return cudaSuccess;
  });
}

cudaError_t locate_end(strided given, size_t, size_t, strided& found) { return found = given, cudaSuccess; }

template <class To, class From>
cudaError_t copy_with_array(To to, From from, size_t width, std::optional<size_t> height, cudaMemcpyKind kind,
                            cudaStream_t handle, blocking mode) {
  strided target, source;
  if (const cudaError_t error = locate_end(to, width, height.value_or(0), target)) return error;
  if (const cudaError_t error = locate_end(from, width, height.value_or(0), source)) return error;
  return copy(target, source, {width, height.value_or(1), 1}, kind, or_default(handle), mode);
}

cudaError_t copy_to_symbol(const void* shadow, const void* from, size_t size, size_t offset, cudaMemcpyKind kind,
                           cudaStream_t handle, blocking mode) {
  strided to;
  if (const cudaError_t error = locate_in_symbol(shadow, offset, size, to.address)) return error;
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost) return note(cudaErrorInvalidMemcpyDirection);
  return copy(to, rows(from), {size, 1, 1}, kind, or_default(handle), mode);
}

cudaError_t copy_from_symbol(void* to, const void* shadow, size_t size, size_t offset, cudaMemcpyKind kind,
                             cudaStream_t handle, blocking mode) {
  strided from;
  if (const cudaError_t error = locate_in_symbol(shadow, offset, size, from.address)) return error;
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice) return note(cudaErrorInvalidMemcpyDirection);
  return copy(rows(to), from, {size, 1, 1}, kind, or_default(handle), mode);
}

} // namespace

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return copy(rows(to), rows(from), {size, 1, 1}, kind, or_default(nullptr), blocking::yes);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t handle) {
  return copy(rows(to), rows(from), {size, 1, 1}, kind, or_default(handle), blocking::no);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return copy(rows(to, to_pitch), rows(from, from_pitch), {width, height, 1}, kind, or_default(nullptr), blocking::yes);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t handle) {
  return copy(rows(to, to_pitch), rows(from, from_pitch), {width, height, 1}, kind, or_default(handle), blocking::no);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* p) { return copy_volume(p, nullptr, blocking::yes); }
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* p, cudaStream_t handle) {
  return copy_volume(p, handle, blocking::no);
}

cudaError_t cudaMemcpyToSymbol(const void* shadow, const void* from, size_t size, size_t offset, cudaMemcpyKind kind) {
  return copy_to_symbol(shadow, from, size, offset, kind, nullptr, blocking::yes);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* shadow, const void* from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t handle) {
  return copy_to_symbol(shadow, from, size, offset, kind, handle, blocking::no);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* shadow, size_t size, size_t offset, cudaMemcpyKind kind) {
  return copy_from_symbol(to, shadow, size, offset, kind, nullptr, blocking::yes);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* shadow, size_t size, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t handle) {
  return copy_from_symbol(to, shadow, size, offset, kind, handle, blocking::no);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
                                size_t height, cudaMemcpyKind kind) {
  return copy_with_array(array_place{to, x, y}, rows(from, pitch), width, height, kind, nullptr, blocking::yes);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
                                     size_t height, cudaMemcpyKind kind, cudaStream_t handle) {
  return copy_with_array(array_place{to, x, y}, rows(from, pitch), width, height, kind, handle, blocking::no);
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                  size_t height, cudaMemcpyKind kind) {
  return copy_with_array(rows(to, pitch), array_place{from, x, y}, width, height, kind, nullptr, blocking::yes);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                       size_t height, cudaMemcpyKind kind, cudaStream_t handle) {
  return copy_with_array(rows(to, pitch), array_place{from, x, y}, width, height, kind, handle, blocking::no);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t x,
                                     size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_with_array(array_place{to, to_x, to_y}, array_place{from, x, y}, width, height, kind, nullptr,
                         blocking::yes);
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t size, cudaMemcpyKind kind) {
  return copy_with_array(array_place{to, x, y}, rows(from), size, std::nullopt, kind, nullptr, blocking::yes);
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                cudaMemcpyKind kind) {
  return copy_with_array(rows(to), array_place{from, x, y}, size, std::nullopt, kind, nullptr, blocking::yes);
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return fill(rows(to), value, {size, 1, 1}, or_default(nullptr), blocking::yes);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t handle) {
  return fill(rows(to), value, {size, 1, 1}, or_default(handle), blocking::no);
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return fill(rows(to, pitch), value, {width, height, 1}, or_default(nullptr), blocking::yes);
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t handle) {
  return fill(rows(to, pitch), value, {width, height, 1}, or_default(handle), blocking::no);
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent size) {
  return fill(slices(to), value, size, or_default(nullptr), blocking::yes);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent size, cudaStream_t handle) {
  return fill(slices(to), value, size, or_default(handle), blocking::no);
}

// These have one name for both kinds.
#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  const cudaError_t error = with_context([&](session& s) {
    if (!s.has_device(to_device) || !s.has_device(from_device)) return cudaErrorInvalidDevice;
    const cudaError_t first = s.synchronize(s.all.devices[from_device]);
    return first ? first : s.synchronize(s.all.devices[to_device]);
  });
  return error ? error : copy(rows(to), rows(from), {size, 1, 1}, cudaMemcpyDeviceToDevice, nullptr, blocking::yes);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                                cudaStream_t handle) {
  const cudaError_t error = with_context([&](session& s) {
    return s.has_device(to_device) && s.has_device(from_device) ? cudaSuccess : cudaErrorInvalidDevice;
  });
  return error ? error : copy(rows(to), rows(from), {size, 1, 1}, cudaMemcpyDeviceToDevice, handle, blocking::no);
}
#endif
