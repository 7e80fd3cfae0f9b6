// Under --callers: lets a thread that fails say which calls led it there. Only device passes include it.
//
// Before it calls a function that has several callers, a thread stores the call's *note* in a word of its own. Each note has a
// *level*, which is higher than that of any note under the call, so those of one chain of calls never overwrite each other.
#pragma once
#pragma GCC system_header

#include "inlining.h"
#include "record.h"

namespace culprit {
namespace detail {

/// Where the calling thread's note of level 0 is, counted in words. Preemption can move a warp, which then loses its notes.
/// The assembly is not volatile, so that nvcc works this out once.
static __device__ CULPRIT_SMALL u32 call_note_slot() {
  u32 multiprocessor, warp, lane;
  asm("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  asm("mov.u32 %0, %%warpid;" : "=r"(warp));
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return (multiprocessor * 64 + warp) % warp_slot_count * 32 + lane;
}

/// It has no branch, which could change what nvcc fuses.
static __device__ CULPRIT_SMALL void store_call_note(u32 level, u32 note) {
  u64 grid;
  asm("mov.u64 %0, %%gridid;" : "=l"(grid));
  const u32 seal = call_note_seal(grid, (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x,
                                  (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
  asm volatile("{\n\t"
               ".reg .pred is_bound;\n\t"
               "setp.ne.u64 is_bound, %0, 0;\n\t"
               "@is_bound st.global.u32 [%1], %2;\n\t"
               "}" ::"l"(unit_call_notes),
               "l"(unit_call_notes + call_note_slot() + level * call_notes_per_level), "r"(note ^ seal));
}

/// Copies the thread's notes to the end of a record's payload.
static __device__ CULPRIT_SMALL void record_call_notes(volatile record& out) {
  volatile u32* const notes = reinterpret_cast<volatile u32*>(out.payload + payload_bytes) - call_note_levels;
#pragma unroll 1
  for (u32 level = 0; unit_call_notes && level < call_note_levels; ++level)
    notes[level] = unit_call_notes[call_note_slot() + level * call_notes_per_level];
}

static CULPRIT_INLINE constexpr int note_call(u32 level, u32 note) {
  return CULPRIT_IS_CONSTANT_EVALUATED ? 0 : (store_call_note(level, note), 0);
}

/// Gives back an argument whose own calls may have overwritten the note.
template <class T> static CULPRIT_INLINE constexpr T&& note_call_again(u32 level, u32 note, T&& argument) {
  return static_cast<void>(note_call(level, note)), static_cast<T&&>(argument);
}

} // namespace detail
} // namespace culprit

#define CULPRIT_CALL(level, note, ...) (static_cast<void>(culprit::detail::note_call(level, note)), __VA_ARGS__)
#define CULPRIT_ARGUMENT(level, note, ...) culprit::detail::note_call_again(level, note, (__VA_ARGS__))
