// Writes a launch's record and a block's entry, and waits for the host's verdict. Only device passes include it.
//
// It keeps few values alive, to save registers: keys are computed twice, a record is written field by field, and the host does
// the rest.
#pragma once
#pragma GCC system_header

#include "inlining.h"
#include "record.h"

#ifdef CULPRIT_UNIT_CALL_NOTES
#include "call_notes.h"
#endif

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
CULPRIT_SPECIAL_REGISTER(u32, nsmid, "=r", "mov.u32")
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

enum cell_number : u32 { cell_busy = 0xffffffffu, cell_without_entry = 0xfffffffeu, wrote_record = number_mask + 1 };

/// The number of the grid's record; or cell_busy, with the lock taken, if it has none. Waiting for the writer is what keeps
/// a thread from trapping before its launch's record is whole.
CULPRIT_COLD_PART u32 await_record_or_lock(u32 flags) {
  device_state& state = bound_state();
  const u32 key = grid_key(read_gridid(), flags);
  for (;;) {
    const u64 seen = load_fresh(state.grid_cells[key % grid_cell_count]);
    if (u32(seen >> 32) == (key | 1)) return u32(seen);
    if (!load_fresh(state.control.lock) && !atomicExch(&state.control.lock, 1u)) return cell_busy;
  }
}

/// Fills `to` and the field after it. ptxas packs the values of wide stores into fewer registers.
static __device__ CULPRIT_SMALL void store_indices(volatile u32* to, uint3 first, uint3 second) {
  volatile u64* const pairs = reinterpret_cast<volatile u64*>(to);
  pairs[0] = u64(first.y) << 32 | first.x;
  pairs[1] = u64(second.x) << 32 | first.z;
  pairs[2] = u64(second.z) << 32 | second.y;
}

static __device__ CULPRIT_SMALL void write_record(u32 number, u64 site, u32 flags, u64 first, u64 second,
                                                  const u8* payload) {
  volatile record& out = bound_state().control.host->records[number % record_count];
  out.site = site;
  out.operands[0] = first;
  out.operands[1] = second;
  out.flags = flags;
#ifdef CULPRIT_UNIT_CALL_NOTES
  record_call_notes(out);
#endif
#pragma unroll 1
  for (u32 i = 0; i < (flags >> payload_shift & payload_mask); ++i) out.payload[i] = payload[i];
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

/// Gives the host a record, and returns its number.
static __device__ CULPRIT_SMALL u32 send_record(u64 site, u32 flags, u64 first, u64 second, const u8* payload) {
  const u32 number = bound_state().control.next_record++ & number_mask;
  // Waits for the slot to be free. The fence is what makes a plain load see the host's write.
  do __threadfence_system();
  while (bound_state().control.host->ready[number % record_count]);
  write_record(number, site, flags, first, second, payload);
  __threadfence_system();
  store_now(bound_state().control.host->ready[number % record_count], number + 1);
  __threadfence_system();
  return number;
}

/// Writes the grid's record unless it has one, gives up the lock, and returns the record's number: with
/// wrote_record added, if this thread wrote it.
static __device__ CULPRIT_SMALL u32 record_and_unlock(u64 site, u32 flags, u64 first, u64 second, const u8* payload) {
  __threadfence();
  const u32 key = grid_key(read_gridid(), flags);
  const u64 seen = bound_state().grid_cells[key % grid_cell_count];
  u32 number = u32(seen);
  if (u32(seen >> 32) != (key | 1)) {
    number = send_record(site, flags, first, second, payload);
    const u32 again = grid_key(read_gridid(), flags);
    store_now(bound_state().grid_cells[again % grid_cell_count], u64(again | 1) << 32 | number);
    __threadfence();
    number |= wrote_record;
  }
  store_now(bound_state().control.lock, 0u);
  return number;
}

/// The number that `tag` has in `cell`; or cell_busy to the one caller that must choose it and store it there.
static __device__ CULPRIT_SMALL u32 claim(u64& cell, u32 tag) {
  for (;;) {
    const u64 seen = load_fresh(cell);
    if (u32(seen) == cell_busy) continue;
    if (u32(seen >> 32) == tag) return u32(seen);
    if (atomicCAS(&cell, seen, u64(tag) << 32 | cell_busy) == seen) return cell_busy;
  }
}

static __device__ CULPRIT_SMALL void count_in_block(u32 record_number, u64 site, u32 threads) {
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
    __threadfence();
    store_now(cell, u64(tag) << 32 | index);
  }
  if (index != cell_without_entry) atomicAdd(&state.entries[index].threads, threads);
}

/// Keeps the kernel from ending until the host has seen the record and has decided what becomes of the context.
static __device__ CULPRIT_SMALL void await_verdict(u32 number) {
  u32& word = bound_state().control.host->verdicts[number % verdict_count];
  u32 answer;
  do {
    // On a GPU this only feeds a profiler's counter. The simulator pauses the whole grid here, which keeps its runs repeatable.
    asm volatile("pmevent 15;");
    answer = load_fresh(word) ^ number << verdict_width;
  } while (answer < verdict_leave || answer > verdict_trap);
  if (answer == verdict_trap) asm volatile("trap;");
  if (answer == verdict_leave_and_forget) {
    const u32 key = grid_key(read_gridid(), 0);
    store_now(bound_state().grid_cells[key % grid_cell_count], u64(key & ~1u) << 32 | number);
  }
  store_now(word, 0u);
  __threadfence_system();
}

/// `number` is as record_and_unlock() returns it.
CULPRIT_COLD_PART void count_and_hold(u32 number, u64 site, u32 flags) {
  if (!(flags & is_fatal)) count_in_block(number & number_mask, site, flags >> threads_shift);
  // Threads that may not leave all wait, and are told to trap. So the host can print the report before any wait fails.
  if (flags & is_fatal || (number & wrote_record && !(flags & goes_on))) await_verdict(number & number_mask);
}

} // namespace detail
} // namespace culprit
