// Finds the object that a pointer is held to under --bounds. Only device passes include it.
#pragma once
#pragma GCC system_header

#include "shared_variables.h"
#include "spans.h"

namespace culprit {
namespace detail {

/// Where a pointer is in its object, in bytes.
struct place_in_object {
  u64 offset, size;
};

/// For a pointer whose object cannot be told. No index reaches either end of it.
static CULPRIT_INLINE constexpr place_in_object unlimited() { return place_in_object{1ull << 61, 1ull << 62}; }

/// What to make of a pointer that is exactly between two objects. It is held to both, and a report is about the second.
enum class between : bool { both, second };

struct span_words {
  u64 base, size;
};

static __device__ CULPRIT_SMALL span_words load_span(const span* from) {
  span_words words;
  // A kernel that polls may be handed memory that was allocated after its launch, so it must not keep old spans in L1.
#ifdef CULPRIT_UNIT_POLLS
  asm volatile("ld.global.cg.v2.u64 {%0, %1}, [%2];" : "=l"(words.base), "=l"(words.size) : "l"(from));
#else
  asm volatile("ld.global.nc.v2.u64 {%0, %1}, [%2];" : "=l"(words.base), "=l"(words.size) : "l"(from));
#endif
  return words;
}

static __device__ CULPRIT_SMALL span_words load_page(u64 address) {
  return unit_spans ? load_span(unit_spans + u32(address >> page_shift) % page_count) : span_words{0, 0};
}

static __device__ CULPRIT_SMALL place_in_object search_spans(u64 address, span_words words, between held_to) {
  span found;
  memcpy(&found, &words, sizeof found);
#pragma unroll 1
  for (u32 shift = page_shift; found.kind == link_span && shift;) {
    const u32 within = u32(address) & ((1u << shift) - 1);
    shift = shift > node_shift ? shift - node_shift : 0;
    words = load_span(reinterpret_cast<const span*>(u64(found.base)) + (within >> shift));
    memcpy(&found, &words, sizeof found);
  }
  const u64 offset = address - found.base;
  if (found.kind > closed_span || offset > found.size || !address) {
    const u64 lowest = address < lowest_address ? lowest_device_address : lowest_address;
    return place_in_object{address - lowest, address_limit - lowest};
  }
  const u64 before =
      offset || held_to == between::second ? 0 : u64(found.before_high) << before_low_bits | found.before_low;
  return place_in_object{before + offset, before + (found.kind == live_span ? u64(found.size) : 0)};
}

/// nvcc drops a call of a `const` function if its result is not used, or if the same call always comes before it.
static __device__ __noinline__ __attribute__((const, unused)) place_in_object find_global_object(u64 address) {
  const span_words page = load_page(address);
  if (__builtin_expect(address - page.base < page.size, 1)) return place_in_object{address - page.base, page.size};
  return search_spans(address, page, between::both);
}

static __device__ CULPRIT_SMALL u32 dynamic_shared_bytes() {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

/// The result means nothing unless `is_shared`. Static variables come first, so the start of the dynamic part may be the end
/// of one. A pointer that is in neither is held to all that the block has, unless it is outside that already.
static __device__ CULPRIT_SMALL place_in_object find_shared_object(u32 offset, bool is_shared, between held_to) {
  const u32 dynamic_start = shared_offset(dynamic_shared_start), dynamic_end = dynamic_start + dynamic_shared_bytes();
  const bool is_dynamic =
      (offset + (held_to == between::second && dynamic_end > dynamic_start) > dynamic_start) & (offset <= dynamic_end);
  u32 start = is_dynamic ? dynamic_start : 0, end = dynamic_end;
#ifdef CULPRIT_LISTS_SHARED_VARIABLES
  // The branch is in assembly, for the reason that access_checks.h gives.
  u64 ends;
  asm("{\n\t"
      ".reg .pred done;\n\t"
      "mov.u64 %0, 0;\n\t"
      "setp.eq.u32 done, %2, 0;\n\t"
      "@done bra found;\n\t"
      "call (%0), culprit_find_shared_variable, (%1, %3);\n"
      "found:\n\t"
      "}"
      : "=l"(ends)
      : "r"(offset), "r"(u32(is_shared & (offset < dynamic_start))), "r"(u32(held_to == between::both)));
  start = ends >> 32 ? u32(ends) : start;
  end = ends >> 32 ? u32(ends >> 32) : end;
#else
  static_cast<void>(is_shared);
#endif
  const bool is_inside = offset <= dynamic_end;
  return place_in_object{is_inside ? offset - start : unlimited().offset, is_inside ? end - start : unlimited().size};
}

/// A pointer, and its place in its object. Other pointers that are made from it are held to the same object.
struct origin {
  const char* pointer;
  u64 offset, size;
  /// The object is an array that starts at `pointer`. Otherwise it can be looked up again.
  bool is_array;
};

/// What look_up() gives for null.
static CULPRIT_INLINE constexpr origin null_origin() {
  return origin{nullptr, 0 - lowest_device_address, address_limit - lowest_device_address, false};
}

static __device__ CULPRIT_SMALL const char* bytes_at(const volatile void* pointer) {
  return const_cast<const char*>(static_cast<const volatile char*>(pointer));
}

/// It has no branch that nvcc can see. Where nvcc knows the pointer's space, it keeps only that space's lookup.
static __device__ CULPRIT_SMALL origin look_up(const volatile void* any) {
  const char* const pointer = bytes_at(any);
  const bool is_global = __isGlobal(pointer), is_shared = __isShared(pointer);
  // A local array whose address became a number could not be kept in registers.
  const place_in_object global = find_global_object(is_global ? reinterpret_cast<u64>(pointer) : 0);
  const place_in_object shared = find_shared_object(is_shared ? shared_offset(pointer) : 0, is_shared, between::both);
  return origin{pointer,
                is_global   ? global.offset
                : is_shared ? shared.offset
                            : unlimited().offset,
                is_global   ? global.size
                : is_shared ? shared.size
                            : unlimited().size,
                false};
}

/// Looks up the pointer that is `Offset` bytes into a parameter. nvcc does not move a lookup out of a loop, but after this one
/// it drops those in the loops that follow, and in the functions that it inlines there.
template <size_t Offset, class T> static __host__ __device__ CULPRIT_SMALL void look_up_early(const T& parameter) {
  typedef const char* pointer;
  if (Offset + sizeof(pointer) > sizeof(T) || alignof(T) < alignof(pointer)) return;
  const pointer found = *(const pointer*)((const char*)__builtin_addressof(parameter) + Offset);
  asm volatile("" ::"l"(__isGlobal(found) ? look_up(found).offset : 0));
}

/// The same as look_up(), for a report.
static __device__ CULPRIT_SMALL place_in_object look_up_again(u64 address) {
  const void* const pointer = reinterpret_cast<const void*>(address);
  if (__isShared(pointer)) return find_shared_object(shared_offset(pointer), true, between::second);
  return search_spans(address, load_page(address), between::second);
}

} // namespace detail
} // namespace culprit
