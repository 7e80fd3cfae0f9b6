// The device code that writes a record. Only device passes include it.
//
// A warp runs one side of a branch at a time. ptxas starts each function that has an atomic or a volatile load with a YIELD,
// which hands the warp to the lanes that passed the check, for as long as they care to run. So record_failure() has neither:
// its lock is tried at the site, and whatever may wait is in functions of their own.
#pragma once
#pragma GCC system_header

#include "inlining.h"
#include "record.h"

namespace culprit {
namespace detail {

template <class T> __device__ CULPRIT_SMALL T load_fresh(const T& place) {
  return *static_cast<const volatile T*>(&place);
}
template <class T> __device__ CULPRIT_SMALL void store_now(T& place, T value) {
  *static_cast<volatile T*>(&place) = value;
}

#define CULPRIT_SPECIAL_REGISTER(type, name, constraint, move)                                                         \
  static __device__ CULPRIT_SMALL type read_##name() {                                                                 \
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

/// Loading it again where it is needed saves registers.
static __device__ CULPRIT_SMALL device_state& bound_state() {
  __builtin_assume(__isGlobal(unit_state));
  return *unit_state;
}

/// Distinct for warps that run at the same time. Preemption can move a warp to another slot.
static __device__ CULPRIT_SMALL u32 warp_slot() { return (read_smid() * 64 + read_warpid()) % warp_slot_count; }

static __device__ CULPRIT_SMALL u64 linear_block() {
  return (u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

enum cell_number : u32 { cell_busy = 0xffffffffu, cell_without_entry = 0xfffffffeu, number_mask = 0x7fffffffu };

/// The number of the grid's record; or cell_busy, with the lock taken, if it has none. Waiting for the writer is what keeps
/// a thread from trapping before its launch's record is whole.
CULPRIT_COLD_PART u32 await_record_or_lock(u32 shape) {
  device_state& state = bound_state();
  const u32 key = grid_key(read_gridid(), shape);
  for (;;) {
    const u64 seen = load_fresh(state.grid_cells[key % grid_cell_count]);
    if (u32(seen >> 32) == (key | 1)) return u32(seen);
    if (!load_fresh(state.control.lock) && !atomicExch(&state.control.lock, 1u)) return cell_busy;
  }
}

static __device__ CULPRIT_SMALL void store_index(volatile u32* to, u32 x, u32 y, u32 z) {
  to[0] = x;
  to[1] = y;
  to[2] = z;
}

/// Fills `to` and the field after it. ptxas packs the values of wide stores into fewer registers.
static __device__ CULPRIT_SMALL void store_indices(volatile u32* to, uint3 first, uint3 second) {
  volatile u64* const pairs = reinterpret_cast<volatile u64*>(to);
  pairs[0] = u64(first.y) << 32 | first.x;
  pairs[1] = u64(second.x) << 32 | first.z;
  pairs[2] = u64(second.z) << 32 | second.y;
}

static __device__ CULPRIT_SMALL void write_record(u32 number, u64 site, u32 shape, u64 first, u64 second,
                                                  const u8* payload) {
  volatile record& out = bound_state().control.host->records[number % record_count];
  out.site = site;
  out.operands[0] = first;
  out.operands[1] = second;
  out.shape = shape;
#pragma unroll 1
  for (u32 i = 0; i < (shape >> payload_shift & payload_mask); ++i) out.payload[i] = payload[i];
  const device_state& state = bound_state();
  out.first_entry = state.control.next_entry;
  const caller_note& note = state.callers[warp_slot()];
  out.caller_site = note.site;
  out.caller_lanes = u32(note.lanes);
  out.grid_id = read_gridid();
  out.shared_bytes = read_dynamic_smem_size();
  // The loop only keeps ptxas from loading all twelve at once.
#pragma unroll 1
  for (int i = 0; i < 2; ++i) {
    if (i == 0) store_indices(out.block, blockIdx, threadIdx);
    if (i == 1) store_indices(out.grid_dim, gridDim, blockDim);
  }
}

/// Gives the host a record, or tells it that there was no room. Returns the record's number.
static __device__ CULPRIT_SMALL u32 send_record(u64 site, u32 shape, u64 first, u64 second, const u8* payload) {
  const u32 number = bound_state().control.next_record++ & number_mask;
  // The fence is what makes a plain load see the host's write.
  __threadfence_system();
  if (bound_state().control.host->ready[number % record_count]) {
    store_now(bound_state().control.host->overflow, 1u);
  } else {
    write_record(number, site, shape, first, second, payload);
    __threadfence_system();
    store_now(bound_state().control.host->ready[number % record_count], number + 1);
  }
  __threadfence_system();
  store_now(bound_state().control.host->news, 1u);
  __threadfence_system();
  return number;
}

/// Writes the grid's record unless it has one, gives up the lock, and returns the record's number.
static __device__ CULPRIT_SMALL u32 record_and_unlock(u64 site, u32 shape, u64 first, u64 second, const u8* payload) {
  __threadfence();
  const u32 key = grid_key(read_gridid(), shape);
  const u64 seen = bound_state().grid_cells[key % grid_cell_count];
  u32 number = u32(seen);
  if (u32(seen >> 32) != (key | 1)) {
    number = send_record(site, shape, first, second, payload);
    const u32 again = grid_key(read_gridid(), shape);
    store_now(bound_state().grid_cells[again % grid_cell_count], u64(again | 1) << 32 | number);
    __threadfence();
  }
  store_now(bound_state().control.lock, 0u);
  return number;
}

/// The number that `tag` has in `cell`; or cell_busy to the one caller that must choose it and call publish().
static __device__ CULPRIT_SMALL u32 claim(u64& cell, u32 tag) {
  for (;;) {
    const u64 seen = load_fresh(cell);
    if (u32(seen) == cell_busy) continue;
    if (u32(seen >> 32) == tag) return u32(seen);
    if (atomicCAS(&cell, seen, u64(tag) << 32 | cell_busy) == seen) return cell_busy;
  }
}

static __device__ CULPRIT_SMALL void publish(u64& cell, u32 tag, u32 number) {
  __threadfence();
  store_now(cell, u64(tag) << 32 | number);
}

CULPRIT_COLD_PART void count_in_block(u32 record_number, u64 site, u32 threads) {
  device_state& state = bound_state();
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

static __device__ CULPRIT_SMALL bool must_trap(const device_state& state, u32 shape) {
  if (shape & goes_on) return false;
  if (shape & trap_always || state.control.always_trap) return true;
  const u64 mark = read_gridid() + 1;
  return shape & trap_if_marked &&
         (state.marked_warps[warp_slot()] == mark || state.marked_grids[mark % grid_cell_count] == mark);
}

static __device__ CULPRIT_SMALL bool is_first_of(u32 lanes) { return !(lanes & ((1u << read_laneid()) - 1)); }

/// Records a failure of the calling threads, and traps if they may not leave. One lane acts for all that arrive together.
///
/// It keeps few values alive, to save registers: the key is computed twice, the record is written field by field, and the host does the rest.
CULPRIT_COLD void record_failure(u64 site, u32 shape, u64 first, u64 second, const void* payload) {
  if (!unit_state) {
    if (shape & goes_on) return;
    // The driver reserves tens of MiB for any module that can assert, so only one that is never bound does.
#ifdef CULPRIT_NEVER_BOUND
    if (shape & natively_asserts)
      __assert_fail("a check, in a kernel that was not launched through culprit's runtime", CULPRIT_UNIT_NAME, 0, "");
#endif
    asm volatile("trap;");
  }
  const u32 together = __activemask();
  const bool is_locked = __any_sync(together, shape & has_lock);
  if (!is_first_of(together)) return;
  shape = (shape & ~has_lock) | __popc(together) << threads_shift;
  if (must_trap(bound_state(), shape)) shape |= is_fatal;
  u32 number = is_locked ? u32(cell_busy) : await_record_or_lock(shape);
  if (number == cell_busy) number = record_and_unlock(site, shape, first, second, static_cast<const u8*>(payload));
  if (shape & is_fatal) asm volatile("trap;");
  count_in_block(number, site, shape >> threads_shift);
}

/// `shape`, with has_lock added for a lane that has taken the lock. Whoever holds it instead is writing a record, as a rule
/// this launch's.
static __device__ __forceinline__ u32 try_lock_in_turn(u32 shape) {
  device_state* const state = unit_state;
  if (!(shape & goes_first)) return shape;
  u32 was_held = 1;
  asm volatile("{\n\t"
               ".reg .pred tries;\n\t"
               "setp.ne.u32 tries, %2, 0;\n\t"
               "@tries atom.global.exch.b32 %0, [%1], 1;\n\t"
               "}"
               : "+r"(was_held)
               : "l"(reinterpret_cast<u64>(state) + __builtin_offsetof(device_state, control.lock)),
                 "r"(u32(is_first_of(__activemask()) & (state != nullptr))));
  return was_held ? shape : shape | has_lock;
}

/// It is inline so that ptxas sees that nothing lives across the call before it.
[[noreturn]] static __device__ __forceinline__ void leave() {
  asm volatile("exit;");
  __builtin_unreachable();
}

[[noreturn]] static __host__ __device__ __forceinline__ void fail(u64 site, u32 shape, u64 first = 0, u64 second = 0,
                                                                  const void* payload = nullptr) {
  record_failure(site, try_lock_in_turn(shape), first, second, payload);
  leave();
}

/// Always true. ptxas takes lanes on a branch that can only end in `exit` to be gone already, and lets the rest of the warp
/// run on; if those then fault or never end, nothing is recorded. It cannot see through this, so they wait.
static __host__ __device__ CULPRIT_SMALL bool takes_turn(u32 shape) {
  if (!(shape & goes_first)) return true;
  u64 state;
  asm volatile("ld.global.u64 %0, [%1];" : "=l"(state) : "l"(__cvta_generic_to_global(&unit_state)));
  return state != 1;
}

/// The first statement of a kernel that a thread may not leave. Either mark is enough: another launch can overwrite the
/// grid's, and preemption can part a warp from its own.
static __device__ CULPRIT_SMALL void mark_unsafe() {
  device_state* const state = unit_state;
  if (!state) return;
  const u64 mark = read_gridid() + 1;
  store_now(state->marked_warps[warp_slot()], mark);
  if ((blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0)
    store_now(state->marked_grids[mark % grid_cell_count], mark);
}

/// Precedes the call of a function that always fails.
static __host__ __device__ CULPRIT_SMALL void note_caller(u64 site) {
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
