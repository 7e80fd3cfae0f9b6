// The tests of --bounds, and what a thread does when one fails. Only device passes include it.
//
// Most tests are hidden branches.
// Where a test is likely to be decided at compile time, as for a local array in an unrolled loop, the branch is a plain `if`.
#pragma once
#pragma GCC system_header

#include "hidden_branch.h"
#include "origins.h"
#include "recorder.h"

namespace culprit {
namespace detail {

/// What is known of an access at compile time: the size of its element, which is given as 0 for an index into an array; the
/// alignment that it needs; and whether its index is an `unsigned`.
template <class Index> static CULPRIT_INLINE constexpr u64 layout_of(u32 element_bytes, u32 alignment) {
  return u64(element_bytes) << 16 | alignment << 8 | (sizeof(Index) == 4 && Index(-1) > Index(0));
}

/// Stands for the size of an object that is to be looked up again, so that the path which passes need not keep it.
static const u64 not_an_array = ~0ull;

struct failed_access {
  u64 site;
  /// Its low word, and its excess().
  u32 index[2];
  /// An array's extent. For a pointer, the size in bytes of the array that is its origin.
  u64 size;
  /// Its address or local_pointer, and how many bytes that is from its origin.
  u64 pointer, distance;
};

/// What the high word of an index has beyond the sign of its low word. nvcc sees that this is 0 where it was made from an
/// `int`, so the path that passes need not work it out.
template <class Index> static CULPRIT_INLINE u32 excess(Index index) {
  return sizeof index > 4 ? u32(u64(index) >> 32) - u32(int(index) >> 31) : 0;
}

/// Takes a failed_access, field by field.
CULPRIT_NAMED void culprit_record_access(u64 site, u32 flags, u32 first, u32 second, u64 size, u64 pointer,
                                         u64 distance, u64 layout) {
  const u32 element_bytes = u32(layout >> 16);
  const u64 index = layout & 1 ? first : u64(int(first)) + (u64(second) << 32);
  const place_in_object place = size == not_an_array ? look_up_again(pointer - distance) : place_in_object{0, size};
  const bounds_payload payload = {pointer, place.offset + distance, element_bytes, u8(layout >> 8)};
  record_failure(site,
                 (flags & ~(0xffu | last_byte_mask << last_byte_shift)) |
                     (element_bytes ? u32(sizeof payload) << payload_shift : 0),
                 index, place.size, &payload);
}

// hidden_branch.h says what these two are for.
static __device__ __noinline__ void declare_named_functions(bounds_payload* any) {
  culprit_record_access(any->pointer, 0, 0, 0, 0, 0, 0, 0);
#ifdef CULPRIT_LISTS_SHARED_VARIABLES
  culprit_list_shared_variable(u32(culprit_find_shared_variable(any->alignment, 0)), 0);
#endif
}
static __device__ __attribute__((used)) void (*first_function)(bounds_payload*) = declare_named_functions;

#define CULPRIT_RECORD_AND_LEAVE(flags)                                                                                \
  "call culprit_record_access, (%1, " flags ", %3, %4, %5, %6, %7, %8);\n\t" CULPRIT_THEN_LEAVE
#define CULPRIT_ACCESS_OPERANDS                                                                                        \
  "r"(u32(is_bad)), "l"(access.site), "n"(Flags), "r"(access.index[0]), "r"(access.index[1]), "l"(access.size),        \
      "l"(access.pointer), "l"(access.distance), "n"(Layout)

enum branch_form { plain_branch, hidden_branch, hidden_branch_that_pauses };
template <branch_form> struct branch {};
template <u32 Flags>
using branch_for = branch<!(Flags & hides_branch) ? plain_branch
                          : Flags & pauses_warp   ? hidden_branch_that_pauses
                                                  : hidden_branch>;

/// If `is_bad`, each of these records and leaves.
template <u32 Flags, u64 Layout>
static __device__ CULPRIT_SMALL void leave_if(bool is_bad, failed_access access, branch<plain_branch>) {
  if (is_bad && pause_warp(Flags)) {
    culprit_record_access(access.site, try_lock_at_site(Flags), access.index[0], access.index[1], access.size,
                          access.pointer, access.distance, Layout);
    leave();
  }
}

/// nvcc must take it to write the memory that the pointer leads to, or it might move the access ahead of it.
template <u32 Flags, u64 Layout>
static __device__ CULPRIT_SMALL void leave_if(bool is_bad, failed_access access, branch<hidden_branch>) {
  asm volatile(CULPRIT_UNLESS_PASSED CULPRIT_RECORD_AND_LEAVE("%2")::CULPRIT_ACCESS_OPERANDS : "memory");
}

/// This one also does in assembly what pause_warp() and try_lock_at_site() do. But here every lane tries the lock: a kernel may
/// have thousands of these tests, and ptxas takes twice as long over atomics that are conditional. So in a unit that is not
/// bound, where there is no lock, each lane writes 0 over the null `unit_state`.
template <u32 Flags, u64 Layout>
static __device__ CULPRIT_SMALL void leave_if(bool is_bad, failed_access access, branch<hidden_branch_that_pauses>) {
  asm volatile(CULPRIT_UNLESS_PASSED ".reg .pred is_bound, is_locked;\n\t"
                                     ".reg .u64 state, lock;\n\t"
                                     ".reg .u32 flags;\n\t"
                                     "ld.global.u64 state, [%9];\n\t"
                                     "setp.eq.u64 passes, state, 1;\n\t"
                                     "@passes bra passed;\n\t"
                                     "setp.ne.u64 is_bound, state, 0;\n\t"
                                     "add.u64 lock, state, %10;\n\t"
                                     "selp.u64 lock, lock, %9, is_bound;\n\t"
                                     "selp.u32 flags, 1, 0, is_bound;\n\t"
                                     "atom.global.exch.b32 flags, [lock], flags;\n\t"
                                     "setp.eq.u32 is_locked, flags, 0;\n\t"
                                     "selp.u32 flags, %11, %2, is_locked;\n\t" CULPRIT_RECORD_AND_LEAVE("flags")
               :
               : CULPRIT_ACCESS_OPERANDS, "l"(__cvta_generic_to_global(&unit_state)),
                 "n"(__builtin_offsetof(device_state, control.lock)), "n"(Flags | has_lock)
               : "memory");
}
#undef CULPRIT_ACCESS_OPERANDS
#undef CULPRIT_RECORD_AND_LEAVE

static __device__ CULPRIT_SMALL u64 address_of(const char* pointer) {
  return __isLocal(pointer) ? local_pointer : reinterpret_cast<u64>(pointer);
}

/// A pointer to a local array is tested only where its function has made it from that array.
template <u32 Flags> static __device__ CULPRIT_SMALL bool is_tested(const char* pointer) {
  return Flags & may_be_local || !__isLocal(pointer);
}

template <class Index>
static __device__ CULPRIT_SMALL failed_access access_through(u64 site, origin from, const char* pointer, Index index) {
  return failed_access{site,
                       {u32(index), excess(index)},
                       from.is_array ? from.size : not_an_array,
                       address_of(pointer),
                       u64(pointer - from.pointer)};
}

/// Whether element `index` from `pointer` is misaligned, or outside the object of `from`.
template <u32 Flags, u32 Element, u32 Alignment, class Index>
static __device__ CULPRIT_SMALL bool is_bad_element(origin from, const char* pointer, Index index) {
  // An element may start at any offset in the object that is under `limit`. So this leaves a multiply-add and a comparison
  // for each access, and the rest is worked out once for each pointer.
  const i64 room = i64(from.size) - (Flags & may_be_end      ? -1
                                     : Flags & starts_inside ? Flags >> last_byte_shift & last_byte_mask
                                                             : i64(Element) - 1);
  const u64 limit = (room < 0) | ((u32(address_of(pointer)) & (Alignment - 1)) != 0) ? 0 : u64(room);
  // Its product with the size of an element could wrap round, and land in the object.
  const bool wraps = (excess(index) + (1u << 17)) >> 18;
  // A shared address has 32 bits, so there an `unsigned` index that has wrapped round works as a negative one.
  const u64 step = sizeof index == 4 && __isShared(pointer) ? u64(int(index)) : u64(index);
  return ((from.offset + u64(pointer - from.pointer) + step * Element >= limit) | wraps) & is_tested<Flags>(pointer);
}

template <u32 Flags, u32 Element, u32 Alignment, class Index>
static __device__ CULPRIT_SMALL void check_pointer(u64 site, origin from, const char* pointer, Index index) {
  // nvcc cannot drop a test that is in assembly, even one that always passes.
  if (Flags & often_local && __isLocal(pointer)) return;
  leave_if<Flags, layout_of<Index>(Element, Alignment)>(is_bad_element<Flags, Element, Alignment>(from, pointer, index),
                                                        access_through(site, from, pointer, index),
                                                        branch_for<Flags>());
}

template <u32 Flags, class Index> static __device__ CULPRIT_SMALL bool is_bad_index(u64 extent, Index index) {
  const u64 end = extent + (Flags & may_be_end ? 1 : 0);
  return sizeof(Index) <= 4 && end <= 0x7fffffff ? u32(index) >= u32(end) : u64(index) >= end;
}

template <u32 Flags, class Index> static __device__ CULPRIT_SMALL void check_index(u64 site, u64 extent, Index index) {
  leave_if<Flags, layout_of<Index>(0, 0)>(is_bad_index<Flags>(extent, index),
                                          failed_access{site, {u32(index), excess(index)}, extent, 0, 0},
                                          branch_for<Flags>());
}

/// For `bytes` bytes from `pointer`. The index that it reports is that of the first byte that is outside.
template <u32 Flags>
static __device__ CULPRIT_SMALL void check_bytes(u64 site, origin from, const char* pointer, u64 bytes) {
  const u64 offset = from.offset + u64(pointer - from.pointer), room = offset < from.size ? from.size - offset : 0;
  leave_if<Flags, layout_of<u64>(1, 1)>((bytes > room) & is_tested<Flags>(pointer),
                                        access_through(site, from, pointer, room), branch_for<Flags>());
}

} // namespace detail
} // namespace culprit
