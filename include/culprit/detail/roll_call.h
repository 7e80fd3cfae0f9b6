// Makes the threads that did not fail leave too, before they use a value that a failed thread never gave them. Only device
// passes include it.
//
// A *roll call* counts the threads that come to a barrier or a warp operation. If all are there, none has failed, and that is
// all that a passing kernel pays. Threads may also be missing because they have returned, so then it asks whether the grid
// has a record.
#pragma once
#pragma GCC system_header

#include "recorder.h"

namespace culprit {
namespace detail {

/// The same mask, but ptxas cannot tell which. It lets a warp run on without the lanes that can only exit, and may drop the
/// wait for a mask that it knows. A wait for this one ends only when the lanes that failed have recorded.
static __device__ CULPRIT_SMALL u32 hidden_mask(u32 lanes) { return lanes ^ read_nsmid() >> 31; }

/// Whether this run of the grid has written a record.
CULPRIT_COLD bool has_grid_failed() {
  if (!unit_state) return false;
  const u32 key = grid_key(read_gridid(), 0);
  u64& cell = bound_state().grid_cells[key % grid_cell_count];
  const u64 seen = load_fresh(cell);
  if (!seen || (u32(seen >> 32) ^ key) > 1) return false;
  // A graph's kernel has the same grid id in every replay, so the record may be that of a replay which is over.
  const u32 finished = load_fresh(bound_state().control.host->finished[u32(seen) % verdict_count]);
  if (!finished || ((finished - 1 - u32(seen)) & number_mask) > number_mask / 2) return true;
  atomicCAS(&cell, seen, u64(0));
  return false;
}

/// A barrier of the whole block that counts the threads which say true. Like that of cooperative groups, it may be reached
/// by a warp that is divided.
static __device__ CULPRIT_SMALL u32 count_at_barrier(bool vote) {
  u32 count;
  asm volatile("{\n\t"
               ".reg .pred vote;\n\t"
               "setp.ne.u32 vote, %1, 0;\n\t"
               "barrier.red.popc.u32 %0, 0, vote;\n\t"
               "}"
               : "=r"(count)
               : "r"(u32(vote))
               : "memory");
  return count;
}

/// Takes the place of `__syncthreads()`. The second barrier makes the whole block leave, or none of it.
static __device__ CULPRIT_SMALL void call_block_roll() {
  const bool is_short = count_at_barrier(true) != blockDim.x * blockDim.y * blockDim.z;
  if (__builtin_expect(!is_short, 1)) return;
  __syncwarp(hidden_mask(~0u));
  if (count_at_barrier(has_grid_failed())) leave();
}

/// Follows a warp operation. It waits for no lane: some may have joined that operation from another branch, and a vote or a
/// barrier here would meet whichever one they come to next.
static __device__ CULPRIT_SMALL void call_warp_roll(u32 lanes) {
  if (__builtin_expect((lanes & ~__activemask()) != 0, 0) && has_grid_failed()) leave();
}

/// Takes the place of a `__syncwarp()` that names no mask.
static __device__ CULPRIT_SMALL void call_whole_warp_roll() { __syncwarp(hidden_mask(~0u)), call_warp_roll(~0u); }

static __device__ CULPRIT_SMALL int call_block_roll_after(int result) { return call_block_roll(), result; }

/// `lanes` is set while `result` is worked out.
template <class T> static __device__ CULPRIT_SMALL T call_warp_roll_after(const u32& lanes, T result) {
  return call_warp_roll(lanes), result;
}

} // namespace detail
} // namespace culprit

// The barrier that is never run keeps the names in it used.
#define CULPRIT_BARRIER(...) (false ? __VA_ARGS__ : culprit::detail::call_block_roll())
#define CULPRIT_WHOLE_WARP_BARRIER(...) (false ? __VA_ARGS__ : culprit::detail::call_whole_warp_roll())
#define CULPRIT_VOTING_BARRIER(...) culprit::detail::call_block_roll_after(__VA_ARGS__)
// The mask is wrapped where it stands: CULPRIT_WARP_OPERATION(__shfl_sync(CULPRIT_LANES(mask), value, 0)).
#define CULPRIT_LANES(...) culprit::detail::hidden_mask(culprit_lanes = static_cast<unsigned>(__VA_ARGS__))
#define CULPRIT_WARP_OPERATION(...)                                                                                    \
  (__extension__({                                                                                                     \
    unsigned culprit_lanes = ~0u;                                                                                      \
    culprit::detail::call_warp_roll_after(culprit_lanes, __VA_ARGS__);                                                 \
  }))
#define CULPRIT_WARP_BARRIER(...)                                                                                      \
  (__extension__({                                                                                                     \
    unsigned culprit_lanes = ~0u;                                                                                      \
    __VA_ARGS__;                                                                                                       \
    culprit::detail::call_warp_roll(culprit_lanes);                                                                    \
  }))
