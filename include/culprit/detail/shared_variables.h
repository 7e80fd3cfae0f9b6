// Lets a function find the static shared variable that a pointer is in. Only device passes include it.
//
// Where those variables lie differs from kernel to kernel, and a function cannot tell which kernel has called it. So each
// place that makes a pointer to one first lists the variable in a row of device_state::shared_variables. A row belongs to one
// multiprocessor and, for a time, to one grid. An entry has a tag for that grid, and the variable's two ends.
#pragma once
#pragma GCC system_header

#include "writers.h"

namespace culprit {
namespace detail {

extern __shared__ char dynamic_shared_start[];

enum shared_layout : u32 { shared_bits = 18, shared_mask = (1u << shared_bits) - 1, tag_shift = 2 * shared_bits };

/// In a cluster, the higher bits of a shared address say which block it belongs to.
static __device__ CULPRIT_SMALL u32 shared_offset(const volatile void* pointer) {
  return u32(__cvta_generic_to_shared(const_cast<const void*>(pointer))) & 0xffffff;
}

#if defined(CULPRIT_UNIT_SHARED_VARIABLES) || defined(__CUDACC_RDC__)
#define CULPRIT_LISTS_SHARED_VARIABLES

static __device__ CULPRIT_SMALL u64* shared_row() {
  return bound_state().shared_variables[(read_smid() * 4 + u32(read_gridid()) % 4) % shared_row_count];
}

/// An update can give a graph's node another kernel under the same grid id, so the size of the static variables is in it too.
static __device__ CULPRIT_SMALL u32 shared_tag() {
  return ((u32(read_gridid()) + shared_offset(dynamic_shared_start) * 40503) << 1 | 1) & ((1u << (64 - tag_shift)) - 1);
}

/// A kernel's threads list the same variables in the same order, so only the first few on each multiprocessor write. If two
/// disagree, one entry is lost until it is listed again, and its variable is not checked meanwhile.
CULPRIT_NAMED void culprit_list_shared_variable(u32 start, u32 end) {
  if (!unit_state) return;
  u64* const row = shared_row();
  const u64 entry = u64(shared_tag()) << tag_shift | u64(end) << shared_bits | start;
#pragma unroll 1
  for (u32 i = 0; i < shared_row_length && row[i] != entry; ++i) {
    if (row[i] >> tag_shift == entry >> tag_shift) continue;
    row[i] = entry;
    return;
  }
}

/// The start of the listed variable that `offset` is in, and in the high half its end; that is 0 if there is none. If the
/// offset is exactly where another variable ends, and `takes_both` is 1, the start is that one's.
CULPRIT_NAMED u64 culprit_find_shared_variable(u32 offset, u32 takes_both) {
  if (!unit_state) return 0;
  const u64* const row = shared_row();
  const u32 tag = shared_tag();
  u32 start = offset, end = 0;
#pragma unroll 1
  for (u32 i = 0; i < shared_row_length && u32(row[i] >> tag_shift) == tag; ++i) {
    const u32 first = u32(row[i]) & shared_mask, last = u32(row[i] >> shared_bits) & shared_mask;
    if (first < offset && offset < last + takes_both) start = first;
    if (first <= offset && offset < last) end = last;
  }
  return u64(end) << 32 | start;
}

/// Gives `variable` back. The compiler takes the result to depend on the listing, and so keeps that ahead of any lookup.
template <class T> static __host__ __device__ CULPRIT_SMALL T& list_shared_variable(T& variable) {
  char* const start = const_cast<char*>(&reinterpret_cast<const volatile char&>(variable));
  const u32 offset = shared_offset(start);
  i64 zero;
  asm("call culprit_list_shared_variable, (%1, %2);\n\t"
      "mov.u64 %0, 0;"
      : "=l"(zero)
      : "r"(offset), "r"(offset + u32(sizeof(T))));
  return *reinterpret_cast<T*>(start + zero);
}
#endif

} // namespace detail
} // namespace culprit
