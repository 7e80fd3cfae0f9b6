// The device code that writes a record. Only device passes include it.
#pragma once
#pragma GCC system_header

#include "record.h"

namespace culprit {
namespace detail {

template <class T> __device__ __forceinline__ T load_fresh(const T& place) {
  return *static_cast<const volatile T*>(&place);
}
template <class T> __device__ __forceinline__ void store_now(T& place, T value) {
  *static_cast<volatile T*>(&place) = value;
}

#define CULPRIT_SPECIAL_REGISTER(type, name, constraint, move)                                                         \
  static __device__ __forceinline__ type read_##name() {                                                               \
    type value;                                                                                                        \
    asm volatile(move " %0, %%" #name ";" : constraint(value));                                                        \
    return value;                                                                                                      \
  }
CULPRIT_SPECIAL_REGISTER(u64, gridid, "=l", "mov.u64")
CULPRIT_SPECIAL_REGISTER(u32, smid, "=r", "mov.u32")
CULPRIT_SPECIAL_REGISTER(u32, warpid, "=r", "mov.u32")
CULPRIT_SPECIAL_REGISTER(u32, laneid, "=r", "mov.u32")
CULPRIT_SPECIAL_REGISTER(u32, dynamic_smem_size, "=r", "mov.u32")
#undef CULPRIT_SPECIAL_REGISTER

/// Distinct for warps that run at the same time. Preemption can move a warp to another slot.
static __device__ __forceinline__ u32 warp_slot() { return (read_smid() * 64 + read_warpid()) % warp_slot_count; }

static __device__ __forceinline__ u64 linear_block() {
  return (u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

enum cell_number : u32 { cell_busy = 0xffffffffu, cell_without_entry = 0xfffffffeu, number_mask = 0x7fffffffu };

/// The number that `tag` has in `cell`; or cell_busy to the one caller that must choose it and call publish(). Any other
/// caller waits for that, so that no thread traps before its launch's record is whole.
static __device__ __forceinline__ u32 claim(u64& cell, u32 tag) {
  for (;;) {
    const u64 seen = load_fresh(cell);
    if (u32(seen) == cell_busy) continue;
    if (u32(seen >> 32) == tag) return u32(seen);
    if (atomicCAS(&cell, seen, u64(tag) << 32 | cell_busy) == seen) return cell_busy;
  }
}

static __device__ __forceinline__ void publish(u64& cell, u32 tag, u32 number) {
  __threadfence();
  store_now(cell, u64(tag) << 32 | number);
}

static __device__ __forceinline__ void store_index(volatile u32* to, u32 x, u32 y, u32 z) {
  to[0] = x;
  to[1] = y;
  to[2] = z;
}

static __device__ __forceinline__ void write_record(device_state& state, u32 number, u64 site, u32 shape, u64 first,
                                                    u64 second, const u8* payload) {
  host_page& page = *state.control.host;
  const u32 slot = number % record_count;
  if (load_fresh(page.ready[slot])) {
    store_now(page.overflow, 1u);
  } else {
    volatile record& out = page.records[slot];
    out.site = site;
    out.operands[0] = first;
    out.operands[1] = second;
    out.shape = shape;
#pragma unroll 1
    for (u32 i = 0; i < (shape >> payload_shift & payload_mask); ++i) out.payload[i] = payload[i];
    out.first_entry = load_fresh(state.control.next_entry);
    const caller_note& note = state.callers[warp_slot()];
    out.caller_site = load_fresh(note.site);
    out.caller_lanes = u32(load_fresh(note.lanes));
    // It orders nothing that matters, and keeps ptxas from loading all the rest early.
    __threadfence_block();
    out.grid_id = read_gridid();
    store_index(out.block, blockIdx.x, blockIdx.y, blockIdx.z);
    store_index(out.thread, threadIdx.x, threadIdx.y, threadIdx.z);
    store_index(out.grid_dim, gridDim.x, gridDim.y, gridDim.z);
    store_index(out.block_dim, blockDim.x, blockDim.y, blockDim.z);
    out.shared_bytes = read_dynamic_smem_size();
    __threadfence_system();
    store_now(page.ready[slot], number + 1);
  }
  __threadfence_system();
  store_now(page.news, 1u);
  __threadfence_system();
}

static __device__ __forceinline__ void count_in_block(device_state& state, u32 record_number, u64 site, u32 threads) {
  const u64 block = linear_block();
  const u64 key = scramble(scramble(record_number + 1) + block);
  u64& cell = state.block_cells[key >> 47];
  const u32 tag = u32(key >> 15) | 1;
  u32 index = claim(cell, tag);
  if (index == cell_busy) {
    const u32 number = atomicAdd(&state.control.next_entry, 1u);
    const bool has_room = int(load_fresh(state.control.entry_limit) - number) > 0;
    index = has_room ? number % entry_count : u32(cell_without_entry);
    if (has_room) state.entries[index] = block_entry{block, site, record_number, 0};
    publish(cell, tag, index);
  }
  if (index != cell_without_entry) atomicAdd(&state.entries[index].threads, threads);
}

static __device__ __forceinline__ bool must_trap(device_state& state, u32 shape) {
  if (shape & goes_on) return false;
  if (shape & trap_always || load_fresh(state.control.always_trap)) return true;
  const u64 mark = read_gridid() + 1;
  return shape & trap_if_marked && (load_fresh(state.marked_warps[warp_slot()]) == mark ||
                                    load_fresh(state.marked_grids[mark % grid_cell_count]) == mark);
}

/// Records a failure of the calling threads, and traps if they may not leave. One lane acts for all that arrive together.
///
/// Every kernel with a site needs as many registers as this does, and more than 32 would lower its occupancy. So it keeps few
/// values alive: the key is computed twice, the record is written field by field, and the host does the rest.
static __device__ __noinline__ __attribute__((unused)) void record_failure(u64 site, u32 shape, u64 first, u64 second,
                                                                           const void* payload) {
  device_state* const state = unit_state;
  if (!state) {
    if (shape & goes_on) return;
    // The driver reserves tens of MiB for any module that can assert, so only one that is never bound does.
#ifdef CULPRIT_NEVER_BOUND
    if (shape & natively_asserts)
      __assert_fail("a check, in a kernel that was not launched through culprit's runtime", CULPRIT_UNIT_NAME, 0, "");
#endif
    asm volatile("trap;");
  }
  __builtin_assume(__isGlobal(state));
  const u32 together = __activemask();
  if (together & ((1u << read_laneid()) - 1)) return;
  shape |= __popc(together) << threads_shift;
  if (must_trap(*state, shape)) shape |= is_fatal;
  const u32 key = grid_key(read_gridid(), shape);
  u64& cell = state->grid_cells[key % grid_cell_count];
  u32 number = claim(cell, key | 1);
  if (number == cell_busy) {
    number = atomicAdd(&state->control.next_record, 1u) & number_mask;
    write_record(*state, number, site, shape, first, second, static_cast<const u8*>(payload));
    const u32 again = grid_key(read_gridid(), shape);
    publish(state->grid_cells[again % grid_cell_count], again | 1, number);
  }
  if (shape & is_fatal) asm volatile("trap;");
  count_in_block(*state, number, site, shape >> threads_shift);
}

/// It is inline so that ptxas sees that nothing lives across the call before it.
[[noreturn]] static __device__ __forceinline__ void leave() {
  asm volatile("exit;");
  __builtin_unreachable();
}

[[noreturn]] static __host__ __device__ __forceinline__ void fail(u64 site, u32 shape, u64 first = 0, u64 second = 0,
                                                                  const void* payload = nullptr) {
  record_failure(site, shape, first, second, payload);
  leave();
}

/// Always true. ptxas takes lanes on a branch that can only end in `exit` to be gone already, and lets the rest of the warp
/// through a barrier; if those then fault, nothing is recorded. It cannot see through this, so the barrier waits. That costs a
/// little on the passing path, so the tool asks for it only outside loops.
static __host__ __device__ __forceinline__ bool takes_turn(u32 shape) {
  return !(shape & goes_first) || reinterpret_cast<u64>(load_fresh(unit_state)) != 1;
}

/// The first statement of a kernel that a thread may not leave. Either mark is enough: another launch can overwrite the
/// grid's, and preemption can part a warp from its own.
static __device__ __forceinline__ void mark_unsafe() {
  device_state* const state = unit_state;
  if (!state) return;
  const u64 mark = read_gridid() + 1;
  store_now(state->marked_warps[warp_slot()], mark);
  if ((blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0)
    store_now(state->marked_grids[mark % grid_cell_count], mark);
}

/// Precedes the call of a function that always fails.
static __host__ __device__ __forceinline__ void note_caller(u64 site) {
  device_state* const state = unit_state;
  if (!state) return;
  const u32 lanes = __activemask();
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  caller_note& note = state->callers[warp_slot()];
  store_now(note.lanes, u64(lanes));
  store_now(note.site, site ^ caller_seal(read_gridid(), linear_block(), thread, lanes));
}

} // namespace detail
} // namespace culprit
