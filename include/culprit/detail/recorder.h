// What a thread does when a check fails: pause its warp, record, and leave or trap. Only device passes include it.
//
// A warp runs one side of a branch at a time. ptxas starts each function that has an atomic or a volatile load with a YIELD,
// which hands the warp to the lanes that passed the check, for as long as they care to run. So record_failure() has neither:
// its lock is tried at the site, and whatever may wait is in functions of their own.
#pragma once
#pragma GCC system_header

#include "writers.h"

namespace culprit {
namespace detail {

static __device__ CULPRIT_SMALL bool must_trap(const device_state& state, u32 flags) {
  if (flags & goes_on) return false;
  if (flags & trap_always || state.control.always_trap) return true;
  const u64 mark = read_gridid() + 1;
  return flags & trap_if_marked &&
         (state.marked_warps[warp_slot()] == mark || state.marked_grids[mark % grid_cell_count] == mark);
}

static __device__ CULPRIT_SMALL bool is_first_of(u32 lanes) { return !(lanes & ((1u << read_laneid()) - 1)); }

/// For a unit that the runtime has not bound. The driver reserves tens of MiB for any module that can assert, so only a unit
/// that is never bound does.
static __device__ CULPRIT_SMALL void fail_natively(u64 site, u32 flags) {
#if defined(CULPRIT_NEVER_BOUND) && defined(CULPRIT_UNIT_NATIVE_SITES)
  // The sites are data, and not a branch each, because ptxas compiles this function anew for every kernel.
  struct native_site {
    u64 id;
    const char *text, *file;
    u32 line;
    const char* function;
  };
#define CULPRIT_NATIVE_SITE(...) {__VA_ARGS__},
  static const native_site sites[] = {CULPRIT_UNIT_NATIVE_SITES(CULPRIT_NATIVE_SITE){}};
#undef CULPRIT_NATIVE_SITE
#pragma unroll 1
  for (const native_site* one = sites; one->text; ++one)
    if (one->id == site) __assert_fail(one->text, one->file, one->line, one->function);
#elif defined(CULPRIT_NEVER_BOUND)
  if (flags & natively_asserts)
    __assert_fail("a check, in a kernel that was not launched through culprit's runtime", CULPRIT_UNIT_NAME, 0, "");
#endif
  asm volatile("trap;");
}

/// Records a failure of the calling threads, and traps if they may not leave. One lane acts for all that arrive together.
CULPRIT_COLD void record_failure(u64 site, u32 flags, u64 first, u64 second, const void* payload) {
  if (!unit_state) {
    if (flags & goes_on) return;
    fail_natively(site, flags);
  }
  const u32 together = __activemask();
  const bool is_locked = __any_sync(together, flags & has_lock);
  if (!is_first_of(together)) return;
  flags = (flags & ~has_lock) | __popc(together) << threads_shift;
  if (must_trap(bound_state(), flags)) flags |= is_fatal;
  u32 number = is_locked ? u32(cell_busy) : await_record_or_lock(flags);
  if (number == cell_busy) number = record_and_unlock(site, flags, first, second, static_cast<const u8*>(payload));
  count_and_hold(number, site, flags);
}

/// Tries once for device_control::lock, at a site that pauses its warp. Returns `flags`, with has_lock added for the lane that
/// got it. If another thread has the lock, that thread is writing a record, most likely this same launch's.
static __device__ __forceinline__ u32 try_lock_at_site(u32 flags) {
  device_state* const state = unit_state;
  if (!(flags & pauses_warp)) return flags;
  u32 was_held = 1;
  asm volatile("{\n\t"
               ".reg .pred tries;\n\t"
               "setp.ne.u32 tries, %2, 0;\n\t"
               "@tries atom.global.exch.b32 %0, [%1], 1;\n\t"
               "}"
               : "+r"(was_held)
               : "l"(reinterpret_cast<u64>(state) + __builtin_offsetof(device_state, control.lock)),
                 "r"(u32(is_first_of(__activemask()) & (state != nullptr))));
  return was_held ? flags : flags | has_lock;
}

/// It is inline so that ptxas sees that nothing lives across the call before it.
[[noreturn]] static __device__ __forceinline__ void leave() {
  asm volatile("exit;");
  __builtin_unreachable();
}

[[noreturn]] static __host__ __device__ __forceinline__ void fail(u64 site, u32 flags, u64 first = 0, u64 second = 0,
                                                                  const void* payload = nullptr) {
  record_failure(site, try_lock_at_site(flags), first, second, payload);
  leave();
}

/// Makes the lanes that passed a check wait for those that failed it. ptxas takes lanes on a branch that can only end in
/// `exit` to be gone already, and lets the rest of the warp run on; if those then fault or never end, nothing is recorded.
/// This always returns true, but ptxas cannot tell, so it keeps the point where the two sides of the branch rejoin.
static __host__ __device__ CULPRIT_SMALL bool pause_warp(u32 flags) {
  if (!(flags & pauses_warp)) return true;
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
