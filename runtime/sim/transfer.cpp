#include "runtime/sim/transfer.h"

#include "runtime/sim/submit.h"

#include <cstring>

namespace culprit::sim {
namespace {

enum class side : u8 { invalid, pageable, host, device };

bool is_empty(cudaExtent size) { return size.width == 0 || size.height == 0 || size.depth == 0; }
bool rows_overlap(strided place, cudaExtent size) {
  return size.height * size.depth > 1 && place.row_pitch < size.width;
}

side classify(const address_space& memory, strided place, cudaExtent size) {
  using u128 = unsigned __int128;
  const u128 span = u128{size.depth - 1} * place.slice_pitch + u128{size.height - 1} * place.row_pitch + size.width;
  if (place.address == 0 || span > arena_size) return side::invalid;
  const allocation* known = memory.find_even_if_reserved(place.address);
  if (known && known->holds(place.address, static_cast<u64>(span)))
    return known->is_host() || known->is_managed() ? side::host : side::device;
  return known || memory.in_arena(place.address) ? side::invalid : side::pageable;
}

cudaError_t check_copy(const address_space& memory, const copy_work& asked, cudaMemcpyKind kind) {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (is_empty(asked.size)) return cudaSuccess;
  if (rows_overlap(asked.to, asked.size) || rows_overlap(asked.from, asked.size)) return cudaErrorInvalidPitchValue;
  const auto fits = [&](strided place, cudaMemcpyKind needs_device) {
    const side actual = classify(memory, place, asked.size);
    return actual != side::invalid &&
           (actual != side::pageable || (kind != needs_device && kind != cudaMemcpyDeviceToDevice));
  };
  return fits(asked.to, cudaMemcpyHostToDevice) && fits(asked.from, cudaMemcpyDeviceToHost) ? cudaSuccess
                                                                                            : cudaErrorInvalidValue;
}

bool can_fill(const address_space& memory, const fill_work& asked) {
  const side target = classify(memory, asked.to, asked.size);
  return target != side::invalid && target != side::pageable && !rows_overlap(asked.to, asked.size);
}

/// Reads the source now.
void stage(copy_work& copy) {
  const cudaExtent size = copy.size;
  copy.staged.reset(new u8[size.width * size.height * size.depth]);
  u8* next = copy.staged.get();
  for (u64 slice = 0; slice < size.depth; ++slice)
    for (u64 row = 0; row < size.height; ++row, next += size.width)
      std::memcpy(next, pointer_to(copy.from.address + row * copy.from.row_pitch + slice * copy.from.slice_pitch),
                  size.width);
  copy.from = {address_of(copy.staged.get()), size.width, size.width * size.height};
}

/// One end of a copy of a volume. `size` is in bytes, and `from` in texels for an array.
std::optional<strided> locate(const image* array, const cudaPitchedPtr& pointer, cudaPos from, cudaExtent size) {
  if (array && (pointer.ptr || from.x * array->texel_size() + size.width > array->row_pitch ||
                from.y + size.height > array->size.y || from.z + size.depth > array->size.z))
    return std::nullopt;
  if (array)
    return strided{array->address_of(from.x, from.y, from.z), array->row_pitch, array->row_pitch * array->size.y};
  const u64 slice = pointer.pitch * pointer.ysize;
  return strided{address_of(pointer.ptr) + from.x + from.y * pointer.pitch + from.z * slice, pointer.pitch, slice};
}

std::optional<copy_work> locate(session& s, const cudaMemcpy3DParms& asked) {
  const image *const to = s.all.images.find_array(asked.dstArray), *const from =
                                                                       s.all.images.find_array(asked.srcArray);
  if ((asked.dstArray && !to) || (asked.srcArray && !from)) return std::nullopt;
  cudaExtent size = asked.extent;
  if (const image* const either = to ? to : from) size.width *= either->texel_size();
  const std::optional<strided> target = locate(to, asked.dstPtr, asked.dstPos, size),
                               source = locate(from, asked.srcPtr, asked.srcPos, size);
  return target && source ? std::optional(copy_work{*target, *source, size}) : std::nullopt;
}

cudaError_t submit_and_wait(session& s, stream_ref on, work does, bool waits) {
  if (const cudaError_t error = waits ? check_not_captured(s, *on) : cudaSuccess) return error;
  if (const cudaError_t error = submit(s, on, std::move(does))) return error;
  return waits ? s.wait(on->gpu, {end_of(on)}) : cudaSuccess;
}

cudaError_t submit_copy(session& s, stream_ref on, copy_work asked, cudaMemcpyKind kind, blocking mode) {
  if (const cudaError_t error = check_copy(s.all.memory, asked, kind); error || is_empty(asked.size)) return error;
  // A graph reads and writes pageable memory when it runs.
  const auto is_pageable = [&](strided place) {
    return !on->capturing && classify(s.all.memory, place, asked.size) == side::pageable;
  };
  const bool waits = mode == blocking::yes || is_pageable(asked.to);
  if (!waits && is_pageable(asked.from)) stage(asked);
  return submit_and_wait(s, on, std::move(asked), waits);
}

} // namespace

cudaError_t copy(strided to, strided from, cudaExtent size, cudaMemcpyKind kind, cudaStream_t handle, blocking mode) {
  return with_stream(handle,
                     [&](session& s, stream_ref on) { return submit_copy(s, on, {to, from, size}, kind, mode); });
}

cudaError_t copy(const cudaMemcpy3DParms& asked, cudaStream_t handle, blocking mode) {
  return with_stream(handle, [&](session& s, stream_ref on) {
    const std::optional<copy_work> located = locate(s, asked);
    return located ? submit_copy(s, on, *located, asked.kind, mode) : cudaErrorInvalidValue;
  });
}

cudaError_t fill(strided to, int value, cudaExtent size, cudaStream_t handle, blocking mode) {
  return with_stream(handle, [&](session& s, stream_ref on) {
    if (is_empty(size)) return cudaSuccess;
    const fill_work asked{to, size, static_cast<u8>(value), 1};
    if (!can_fill(s.all.memory, asked)) return cudaErrorInvalidValue;
    // Even cudaMemset waits only for memory that the host can see.
    return submit_and_wait(s, on, asked, mode == blocking::yes && classify(s.all.memory, to, size) == side::host);
  });
}

cudaError_t prepare_copy(session& s, const cudaMemcpy3DParms& asked, work& prepared) {
  const std::optional<copy_work> located = locate(s, asked);
  if (!located) return cudaErrorInvalidValue;
  prepared = *located;
  return check_copy(s.all.memory, *located, asked.kind);
}

cudaError_t prepare_fill(session& s, const cudaMemsetParams& asked, work& prepared) {
  const fill_work fill{{address_of(asked.dst), asked.pitch, 0},
                       {asked.width * asked.elementSize, asked.height, 1},
                       asked.value,
                       asked.elementSize};
  prepared = fill;
  const bool has_element = asked.elementSize == 1 || asked.elementSize == 2 || asked.elementSize == 4;
  return has_element && !is_empty(fill.size) && can_fill(s.all.memory, fill) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaMemcpy3DParms linear_copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  cudaMemcpy3DParms whole{};
  whole.dstPtr.ptr = to;
  whole.srcPtr.ptr = const_cast<void*>(from);
  whole.extent = {size, 1, 1};
  whole.kind = kind;
  return whole;
}

cudaError_t locate_in_symbol(const void* shadow, std::size_t offset, std::size_t size, u64& address) {
  return with_context([&](session& s) {
    symbol* variable = s.all.code.find_variable(shadow);
    if (!variable) return cudaErrorInvalidSymbol;
    if (offset > variable->size || size > variable->size - offset) return cudaErrorInvalidValue;
    const u64 start = s.all.code.place(*variable, s.gpu.ordinal);
    address = start + offset;
    return start ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

} // namespace culprit::sim
