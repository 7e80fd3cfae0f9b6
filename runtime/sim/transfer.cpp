#include "runtime/sim/transfer.h"

#include <array>
#include <cstring>
#include <utility>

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
  const allocation* known = memory.find(place.address);
  if (known && known->holds(place.address, static_cast<u64>(span)))
    return known->is_host() || known->is_managed() ? side::host : side::device;
  return known || memory.in_arena(place.address) ? side::invalid : side::pageable;
}

void* row_of(strided place, u64 row, u64 slice) {
  return pointer_to(place.address + row * place.row_pitch + slice * place.slice_pitch);
}

template <class F> void for_each_row(cudaExtent size, F visit) {
  for (u64 slice = 0; slice < size.depth; ++slice)
    for (u64 row = 0; row < size.height; ++row) visit(row, slice);
}

void copy_now(strided to, strided from, cudaExtent size) {
  for_each_row(size,
               [&](u64 row, u64 slice) { std::memmove(row_of(to, row, slice), row_of(from, row, slice), size.width); });
}

/// Queues `work`, which is left out if the memory at `addresses` has been freed by then.
template <class F>
milestone submit(session& s, const std::shared_ptr<stream>& on, std::array<u64, 2> addresses, F work) {
  return s.all.queue.submit(on, {[&gpu = on->gpu, addresses, work](bool) {
                              for (const u64 address : addresses)
                                if (gpu.memory->in_arena(address) && !gpu.memory->find(address))
                                  gpu.kill(
                                      cudaErrorIllegalAddress,
                                      "wild access: a queued copy or fill uses memory that was freed before it ran");
                              if (gpu.sticky == cudaSuccess) work();
                              return progress::finished;
                            }});
}

} // namespace

cudaError_t copy(strided to, strided from, cudaExtent size, cudaMemcpyKind kind, cudaStream_t handle, blocking mode) {
  return with_stream(handle, [&](session& s, const std::shared_ptr<stream>& on) {
    if (static_cast<unsigned>(kind) > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
    if (is_empty(size)) return cudaSuccess;
    if (rows_overlap(to, size) || rows_overlap(from, size)) return cudaErrorInvalidPitchValue;
    const side target = classify(s.all.memory, to, size), source = classify(s.all.memory, from, size);
    const auto fits = [&](side actual, cudaMemcpyKind needs_device) {
      return actual != side::invalid &&
             (actual != side::pageable || (kind != needs_device && kind != cudaMemcpyDeviceToDevice));
    };
    if (!fits(target, cudaMemcpyHostToDevice) || !fits(source, cudaMemcpyDeviceToHost)) return cudaErrorInvalidValue;

    const bool waits = mode == blocking::yes || target == side::pageable;
    std::shared_ptr<u8[]> staged;
    if (!waits && source == side::pageable) {
      staged.reset(new u8[size.width * size.height * size.depth]);
      const strided packed{address_of(staged.get()), size.width, size.width * size.height};
      copy_now(packed, std::exchange(from, packed), size);
    }
    const milestone done =
        submit(s, on, {to.address, from.address}, [to, from, size, staged] { copy_now(to, from, size); });
    return waits ? s.wait(on->gpu, {done}) : cudaSuccess;
  });
}

cudaError_t fill(strided to, int value, cudaExtent size, cudaStream_t handle, blocking mode) {
  return with_stream(handle, [&](session& s, const std::shared_ptr<stream>& on) {
    if (is_empty(size)) return cudaSuccess;
    const side target = classify(s.all.memory, to, size);
    if (target == side::invalid || target == side::pageable || rows_overlap(to, size)) return cudaErrorInvalidValue;
    const milestone done = submit(s, on, {to.address, 0}, [to, value, size] {
      for_each_row(size, [&](u64 row, u64 slice) { std::memset(row_of(to, row, slice), value, size.width); });
    });
    // Even cudaMemset waits only for memory that the host can see.
    return mode == blocking::yes && target == side::host ? s.wait(on->gpu, {done}) : cudaSuccess;
  });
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
