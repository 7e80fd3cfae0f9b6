// The tests of --bounds, and what a thread does when one fails. Only device passes include it.
//
// Most tests branch inside one asm statement. A branch that nvcc could see would split the code round the access, and nvcc
// would then fuse other multiplications and additions than it does without the test, which changes results in their last bits.
// The statement gives a zero, which is added to the address: nvcc cannot move the access ahead of it, and ptxas drops it.
// Where a test is likely to be decided at compile time, as for a local array in an unrolled loop, the branch is a plain `if`.
#pragma once
#pragma GCC system_header

#include "origins.h"
#include "recorder.h"

namespace culprit {
namespace detail {

/// A limit is the number of offsets in an object at which an element may start: its size, less this.
static CULPRIT_INLINE constexpr i64 reserve_for(u32 element_bytes, u32 flags) {
  return flags & may_be_end ? -1 : flags & starts_inside ? 0 : i64(element_bytes) - 1;
}

/// A pointer exactly between two objects is held to both. The report is about the second. Returns how much smaller that is.
static __device__ CULPRIT_SMALL u64 size_of_first_object(u64 pointer, u64 offset, u64 size) {
  const u64 last = pointer - offset + size - 1;
  const origin second = look_up(reinterpret_cast<const void*>(last));
  const u64 first_size = size - (second.offset + 1);
  const bool is_second = second.offset + 1 == second.size && first_size <= offset && first_size < size;
  return is_second && pointer != local_pointer ? first_size : 0;
}

/// `layout` is the size of an element, and in its low byte the alignment. It is 0 for an array, whose extent is then `limit`.
CULPRIT_NAMED void culprit_record_access(u64 site, u32 flags, i64 index, u64 limit, u64 pointer, u64 offset, u64 layout) {
  if (!layout) return record_failure(site, flags & ~0xffu, u64(index), limit, nullptr);
  const u64 size = limit ? limit + u64(reserve_for(u32(layout >> 8), flags)) : 0;
  const u64 skipped = size_of_first_object(pointer, offset, size);
  const bounds_payload payload = {pointer, offset - skipped, u32(layout >> 8), u32(layout) & 0xff};
  record_failure(site, (flags & ~0xffu) | u32(sizeof payload) << payload_shift, u64(index), size - skipped, &payload);
}

#define CULPRIT_UNLESS_BAD                                                                                             \
  "{\n\t"                                                                                                              \
  ".reg .pred passes;\n\t"                                                                                             \
  "setp.eq.u32 passes, %1, 0;\n\t"                                                                                     \
  "@passes bra passed;\n\t"
#define CULPRIT_RECORD_AND_LEAVE(flags)                                                                                \
  "call culprit_record_access, (%2, " flags ", %4, %5, %6, %7, %8);\n\t"                                               \
  "exit;\n"                                                                                                            \
  "passed:\n\t"                                                                                                        \
  "mov.u64 %0, 0;\n\t"                                                                                                 \
  "}"
#define CULPRIT_ACCESS_OPERANDS                                                                                        \
  "r"(u32(is_bad)), "l"(site), "n"(Flags), "l"(index), "l"(limit), "l"(pointer), "l"(offset), "n"(Layout)

/// If `is_bad`, records and leaves. Otherwise returns zero. The three overloads are for the values of branch_form().
template <u32 Flags, u64 Layout>
static __device__ CULPRIT_SMALL i64 leave_if(bool is_bad, u64 site, i64 index, u64 limit, u64 pointer, u64 offset,
                                             const char (*)[1]) {
  if (is_bad && pause_warp(Flags)) {
    culprit_record_access(site, try_lock_at_site(Flags), index, limit, pointer, offset, Layout);
    leave();
  }
  return 0;
}

template <u32 Flags, u64 Layout>
static __device__ CULPRIT_SMALL i64 leave_if(bool is_bad, u64 site, i64 index, u64 limit, u64 pointer, u64 offset,
                                             const char (*)[2]) {
  i64 zero;
  asm volatile(CULPRIT_UNLESS_BAD CULPRIT_RECORD_AND_LEAVE("%3") : "=l"(zero) : CULPRIT_ACCESS_OPERANDS);
  return zero;
}

/// This one does in assembly what pause_warp() and try_lock_at_site() do.
template <u32 Flags, u64 Layout>
static __device__ CULPRIT_SMALL i64 leave_if(bool is_bad, u64 site, i64 index, u64 limit, u64 pointer, u64 offset,
                                             const char (*)[3]) {
  i64 zero;
  asm volatile(CULPRIT_UNLESS_BAD ".reg .pred tries;\n\t"
                                  ".reg .u64 state;\n\t"
                                  ".reg .u32 lanes, lower, flags;\n\t"
                                  "ld.global.u64 state, [%9];\n\t"
                                  "setp.eq.u64 passes, state, 1;\n\t"
                                  "@passes bra passed;\n\t"
                                  "activemask.b32 lanes;\n\t"
                                  "mov.u32 lower, %%lanemask_lt;\n\t"
                                  "and.b32 lanes, lanes, lower;\n\t"
                                  "setp.eq.u32 tries, lanes, 0;\n\t"
                                  "setp.ne.and.u64 tries, state, 0, tries;\n\t"
                                  "mov.u32 flags, 1;\n\t"
                                  "@tries atom.global.exch.b32 flags, [state+%10], 1;\n\t"
                                  "setp.eq.u32 tries, flags, 0;\n\t"
                                  "selp.u32 flags, %11, %3, tries;\n\t" CULPRIT_RECORD_AND_LEAVE("flags")
               : "=l"(zero)
               : CULPRIT_ACCESS_OPERANDS, "l"(__cvta_generic_to_global(&unit_state)),
                 "n"(__builtin_offsetof(device_state, control.lock)), "n"(Flags | has_lock));
  return zero;
}
#undef CULPRIT_ACCESS_OPERANDS
#undef CULPRIT_RECORD_AND_LEAVE
#undef CULPRIT_UNLESS_BAD

#ifdef X_VISIBLE
template <u32 Flags> using branch_form = const char (*)[1];
#else
template <u32 Flags> using branch_form = const char (*)[!(Flags & hides_branch) ? 1 : Flags & pauses_warp ? 3 : 2];
#endif

/// Tests element `index` from `pointer` against the object of `from`. Returns a zero to add to the element's address.
template <u32 Flags, u32 Element, u32 Alignment, class Index>
static __device__ CULPRIT_SMALL i64 check_pointer(u64 site, origin from, const volatile void* any, Index index) {
  const char* const pointer = const_cast<const char*>(static_cast<const volatile char*>(any));
  const bool is_local = __isLocal(pointer);
#ifdef X_LOCAL_IF
  if (is_local && !(Flags & may_be_local)) return 0;
#endif
  const u64 address = is_local ? local_pointer : reinterpret_cast<u64>(pointer), offset = from.offset + u64(pointer - from.pointer);
  const i64 room = i64(from.size) - reserve_for(Element, Flags);
  const u64 limit = (room < 0) | ((u32(address) & (Alignment - 1)) != 0) ? 0 : u64(room);
  const bool wraps = sizeof(Index) > 4 && (u64(index) + (1ull << 50)) >> 51;
  bool is_outside = (offset + u64(index) * Element >= limit) | wraps;
#ifdef X_NARROW
  if (sizeof(Index) == 4 && Index(-1) < 0 && (Element & (Element - 1)) == 0) {
    const int shift = 31 - __builtin_clz(Element);
    i64 lo = -(i64(offset) >> shift), hi = i64(limit - 1 - offset) >> shift;
    lo = max(lo, -0x80000000ll), hi = min(hi, 0x7fffffffll);
    u32 lowest = u32(lo), range = u32(hi) - u32(lo);
    is_outside = (u32(index) - lowest > range) | (lo > hi);
  }
#endif
  const i64 zero = leave_if<Flags, u64(Element) << 8 | Alignment>(is_outside & (Flags & may_be_local || !is_local), site,
                                                                 i64(index), limit, address, offset, branch_form<Flags>());
  return is_local ? 0 : zero;
}

/// The same for an array of `extent` elements.
template <u32 Flags, class Index> static __device__ CULPRIT_SMALL i64 check_index(u64 site, u64 extent, Index index) {
  const u64 end = extent + (Flags & may_be_end ? 1 : 0);
  const bool is_outside = sizeof(Index) <= 4 && end <= 0x7fffffff ? u32(index) >= u32(end) : u64(index) >= end;
  return leave_if<Flags, 0>(is_outside, site, i64(index), extent, 0, 0, branch_form<Flags>());
}

/// The same for `bytes` bytes from `pointer`. The index that it reports is that of the first byte that is outside.
template <u32 Flags>
static __device__ CULPRIT_SMALL i64 check_bytes(u64 site, origin from, const volatile void* any, u64 bytes) {
  const char* const pointer = const_cast<const char*>(static_cast<const volatile char*>(any));
  const bool is_local = __isLocal(pointer);
#ifdef X_LOCAL_IF
  if (is_local && !(Flags & may_be_local)) return 0;
#endif
  const u64 offset = from.offset + u64(pointer - from.pointer), room = offset < from.size ? from.size - offset : 0;
  const i64 zero = leave_if<Flags, 1 << 8 | 1>((bytes > room) & (Flags & may_be_local || !is_local), site, i64(room),
                                               from.size, is_local ? local_pointer : reinterpret_cast<u64>(pointer), offset,
                                               branch_form<Flags>());
  return is_local ? 0 : zero;
}

} // namespace detail
} // namespace culprit
