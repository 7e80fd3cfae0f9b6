// Finds the object that a pointer is held to under --bounds. Only device passes include it.
//
// The lookups are assembly that is not volatile, which nvcc moves out of loops and drops if its result is not used. Each tries
// the commonest case in place, and calls a function for the rest.
#pragma once
#pragma GCC system_header

#include "shared_variables.h"
#include "spans.h"

// A kernel that polls may be handed memory that was allocated after its launch, so it must not keep old spans in L1.
#ifdef CULPRIT_UNIT_POLLS
#define CULPRIT_LOAD_SPAN "ld.global.cg.v2.u64"
#else
#define CULPRIT_LOAD_SPAN "ld.global.nc.v2.u64"
#endif

namespace culprit {
namespace detail {

/// Where a pointer is in its object, in bytes. Assembly receives it, and compilers agree on its alignment only if that is 16.
struct alignas(16) place_in_object {
  u64 offset, size;
};

static __device__ CULPRIT_SMALL const span* page_of(u64 address) {
  return unit_spans.pages + (u32(address >> page_shift) & unit_spans.mask);
}

static __device__ CULPRIT_SMALL span load_span(const span* from) {
  u64 words[2];
  asm(CULPRIT_LOAD_SPAN " {%0, %1}, [%2];" : "=l"(words[0]), "=l"(words[1]) : "l"(from));
  span loaded;
  memcpy(&loaded, words, sizeof loaded);
  return loaded;
}

CULPRIT_NAMED place_in_object culprit_find_global_object(u64 address) {
  span found = load_span(page_of(address));
#pragma unroll 1
  for (u32 shift = page_shift; found.kind == link_span && shift;) {
    const u32 within = u32(address) & ((1u << shift) - 1);
    shift = shift > node_shift ? shift - node_shift : 0;
    found = load_span(reinterpret_cast<const span*>(u64(found.base)) + (within >> shift));
  }
  const u64 offset = address - found.base;
  if (found.kind > closed_span || offset > found.size || !address) {
    const u64 lowest = address < lowest_address ? lowest_device_address : lowest_address;
    return place_in_object{address - lowest, address_limit - lowest};
  }
  const u64 before = offset ? 0 : u64(found.before_high) << before_low_bits | found.before_low;
  return place_in_object{before + offset, before + (found.kind == live_span ? u64(found.size) : 0)};
}

/// The result means nothing unless `is_global`.
static __device__ CULPRIT_SMALL place_in_object find_global_object(u64 address, bool is_global) {
  place_in_object found;
  asm("{\n\t"
      ".reg .pred done;\n\t"
      ".reg .u64 base;\n\t" CULPRIT_LOAD_SPAN " {base, %1}, [%3];\n\t"
      "sub.u64 %0, %2, base;\n\t"
      "setp.eq.u32 done, %4, 0;\n\t"
      "setp.lt.or.u64 done, %0, %1, done;\n\t"
      "@done bra found;\n\t"
      ".param .align 16 .b8 place[16];\n\t"
      "call (place), culprit_find_global_object, (%2);\n\t"
      "ld.param.v2.u64 {%0, %1}, [place];\n"
      "found:\n\t"
      "}"
      : "=l"(found.offset), "=l"(found.size)
      : "l"(address), "l"(page_of(address)), "r"(u32(is_global)));
  return found;
}

static __device__ CULPRIT_SMALL u32 dynamic_shared_bytes() {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

/// The result means nothing unless `is_shared`. Static variables come first, so the start of the dynamic part may be the end
/// of one. A pointer that is in neither is held to all that the block has.
static __device__ CULPRIT_SMALL place_in_object find_shared_object(u32 offset, bool is_shared) {
  const u32 dynamic_start = shared_offset(dynamic_shared_start), dynamic_end = dynamic_start + dynamic_shared_bytes();
  u32 start = (offset > dynamic_start) & (offset <= dynamic_end) ? dynamic_start : 0, end = dynamic_end;
#ifdef CULPRIT_LISTS_SHARED_VARIABLES
  u64 ends;
  asm("{\n\t"
      ".reg .pred done;\n\t"
      "mov.u64 %0, 0;\n\t"
      "setp.eq.u32 done, %2, 0;\n\t"
      "@done bra found;\n\t"
      "call (%0), culprit_find_shared_variable, (%1);\n"
      "found:\n\t"
      "}"
      : "=l"(ends)
      : "r"(offset), "r"(u32(is_shared & (offset < dynamic_start))));
  start = ends >> 32 ? u32(ends) : start;
  end = ends >> 32 ? u32(ends >> 32) : end;
#else
  static_cast<void>(is_shared);
#endif
  return place_in_object{offset - start, end - start};
}

/// A pointer, and its place in its object. Other pointers that are made from it are held to the same object.
struct origin {
  const char* pointer;
  u64 offset, size;
};

/// What look_up() gives for null.
static CULPRIT_INLINE constexpr origin null_origin() {
  return origin{nullptr, 0 - lowest_device_address, address_limit - lowest_device_address};
}

/// It has no branch that nvcc can see. Where nvcc knows the pointer's space, it keeps only that space's lookup.
static __device__ CULPRIT_SMALL origin look_up(const volatile void* any) {
  const char* const pointer = const_cast<const char*>(static_cast<const volatile char*>(any));
  const bool is_global = __isGlobal(pointer), is_shared = __isShared(pointer);
  // A local array whose address became a number could not be kept in registers.
  const place_in_object global = find_global_object(is_global ? reinterpret_cast<u64>(pointer) : 0, is_global);
  const place_in_object shared = find_shared_object(is_shared ? shared_offset(pointer) : 0, is_shared);
  // No index reaches either end of it.
  const place_in_object other = {1ull << 61, 1ull << 62};
  return origin{pointer, is_global ? global.offset : is_shared ? shared.offset : other.offset,
                is_global ? global.size : is_shared ? shared.size : other.size};
}

} // namespace detail
} // namespace culprit
#undef CULPRIT_LOAD_SPAN
