// The index checks of --bounds. `p[i]` becomes `indexed(site, p)[i]`, and `*p` becomes `*indexed(site, p)`.
#pragma once
#pragma GCC system_header

#ifdef __CUDA_ARCH__
namespace culprit {
namespace detail {

/// The span that `address` may be in. It is looked up once for each pointer, not for each access: nvcc moves assembly that is
/// not volatile out of loops, and ptxas merges repeats of it as long as no instruction is predicated.
static __device__ CULPRIT_SMALL span find_span(u64 address) {
  const u64 directory = unit_spans ? reinterpret_cast<u64>(unit_spans) : u64(__cvta_generic_to_global(&no_span));
  const u32 offsets = unit_spans ? (page_count - 1) * u32(sizeof(span)) : 0;
  const u64 page = directory + (u32(address >> page_shift) * u32(sizeof(span)) & offsets);
  const u64 in_leaf = (u32(address) >> granule_shift) % granule_count * u32(sizeof(span));
  span found;
  asm("{\n\t"
      ".reg .pred is_leaf;\n\t"
      ".reg .u64 base, size, granule, at;\n\t"
      "ld.global.nc.v2.u64 {base, size}, [%2];\n\t"
      "setp.lt.s64 is_leaf, size, 0;\n\t"
      "add.u64 granule, base, %3;\n\t"
      "selp.u64 at, granule, %2, is_leaf;\n\t"
      "ld.global.nc.v2.u64 {%0, %1}, [at];\n\t"
      "}"
      : "=l"(found.base), "=l"(found.size)
      : "l"(page), "l"(in_leaf));
  return found;
}

static __device__ CULPRIT_SMALL u32 dynamic_shared_bytes() {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

extern __shared__ char dynamic_shared_start[];

static __device__ CULPRIT_SMALL u64 slack_of(u64 element, u32 flags) {
  return flags & may_be_end ? element : flags & starts_inside ? element - 1 : 0;
}

/// The elements from a shared pointer to the end of dynamic shared memory, or -1 if it is not in that. Static arrays come
/// first, and the end of the last is the start of the dynamic part, so no lower limit is certain.
static __device__ CULPRIT_SMALL i64 shared_extent(const void* pointer, u32 element, u32 flags) {
  const u32 offset = u32(__cvta_generic_to_shared(pointer) - __cvta_generic_to_shared(dynamic_shared_start));
  const u32 size = dynamic_shared_bytes();
  return offset <= size && size ? i64((size - offset + u32(slack_of(element, flags))) / element) : -1;
}

/// It works in bytes, which leaves a multiply-add and a comparison for each access, and little to work out for each pointer.
template <u64 Element, class Index>
static __device__ CULPRIT_SMALL bool is_outside_span(u64 address, Index index, u64 slack) {
  const span found = find_span(address);
  const u64 size = found.size & (span_freed - 1), below = address - found.base;
  const u64 limit = size + slack - (Element - 1);
  const bool is_known = below <= size, has_room = (size == found.size) & (i64(limit) > 0);
  // No offset from the middle of the address space reaches its very end.
  const u64 start = is_known ? below : 1ull << 63, end = is_known ? (has_room ? limit : 0) : ~0ull;
  const bool wraps = sizeof(Index) > 4 && (u64(index) + (1ull << 48)) >> 49;
  return (start + u64(i64(index) * i64(Element)) >= end) | (wraps & is_known);
}

/// An `int`, which most indices are, needs only two 32-bit comparisons. That repays more work for each pointer.
template <u64 Element> static __device__ CULPRIT_SMALL bool is_outside_span(u64 address, int index, u64 slack) {
  const span found = find_span(address);
  const u64 size = found.size & (span_freed - 1), below = address - found.base;
  const bool is_known = below <= size;
  const u64 before = below / Element, after = (size - below + slack) / Element;
  const u32 any = 0x80000000u;
  int lowest = int(0 - (is_known & (before < any) ? u32(before) : any));
  int highest = int((is_known & (after < any) ? u32(after) : any) - 1);
  if (is_known & (size != found.size)) lowest = 1, highest = 0;
  // Otherwise nvcc would save registers by working them out again at each access.
  asm("" : "+r"(lowest), "+r"(highest));
  return (index < lowest) | (index > highest);
}

template <u64 Element, class Index>
static __device__ CULPRIT_SMALL bool is_outside(const void* pointer, Index index, u32 flags) {
  // The lookup comes before any branch, or the compiler would not share it between accesses.
  const u64 address = __isGlobal(pointer) ? reinterpret_cast<u64>(pointer) : 0;
  const bool outside_global = is_outside_span<Element>(address, index, slack_of(Element, flags));
  const i64 extent = __isShared(pointer) ? shared_extent(pointer, Element, flags) : -1;
  return (__isGlobal(pointer) & outside_global) | ((extent >= 0) & (i64(index) >= extent));
}

/// Looks the pointer up again, so that the passing path need not keep what only the report uses.
CULPRIT_COLD_PART void record_pointer(u64 site, u32 flags, const void* pointer, i64 index, u32 element) {
  flags &= ~may_be_end;
  const span found = find_span(__isGlobal(pointer) ? reinterpret_cast<u64>(pointer) : 0);
  // The host divides: a 64-bit division here would cost each kernel registers.
  const bounds_payload payload = {found.base, element, reinterpret_cast<u64>(pointer) - found.base};
  const bool is_shared = __isShared(pointer);
  record_failure(site, is_shared ? flags : flags | u32(sizeof payload) << payload_shift, u64(index),
                 is_shared ? u64(shared_extent(pointer, element, flags)) : found.size & (span_freed - 1), &payload);
}

template <u64 Element, class Index>
static CULPRIT_INLINE void check_pointer(u64 site, u32 flags, const volatile void* base, Index index) {
  const void* const pointer = const_cast<const void*>(base);
  if (is_outside<Element>(pointer, index, flags) && pause_warp(flags)) {
    record_pointer(site, try_lock_at_site(flags), pointer, i64(index), Element);
    leave();
  }
}

template <class Index> static CULPRIT_INLINE void check_index(u64 site, u32 flags, u64 extent, Index index) {
  const u64 end = extent + (flags & may_be_end ? 1 : 0);
  const bool is_outside = sizeof(Index) <= 4 && end <= 0x7fffffff ? u32(index) >= u32(end) : u64(index) >= end;
  if (is_outside && pause_warp(flags)) fail(site, flags, u64(i64(index)), extent);
}

// The compiler checks for itself what it evaluates. GCC has had the built-in since version 9.
#if defined(__clang__) || __GNUC__ >= 9
#define CULPRIT_CHECKED CULPRIT_INLINE constexpr
#define CULPRIT_AT_RUN_TIME(...) static_cast<void>(__builtin_is_constant_evaluated() || (__VA_ARGS__, true))
#define CULPRIT_IF_CONSTEXPR_CHECKED(wrap, check, site, flags, ...) wrap(check, site, flags, __VA_ARGS__)
#define CULPRIT_CONSTEXPR_TOTAL CULPRIT_TOTAL
#else
#define CULPRIT_CHECKED CULPRIT_INLINE
#define CULPRIT_AT_RUN_TIME(...) __VA_ARGS__
#define CULPRIT_IF_CONSTEXPR_CHECKED(wrap, check, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_CONSTEXPR_TOTAL(...) (__VA_ARGS__)
#endif

// These are overloads, not a template, so that an index is promoted as the built-in operator would promote it.
#define CULPRIT_SUBSCRIPT(Index)                                                                                       \
  CULPRIT_CHECKED T& operator[](Index index) const { return *at(index); }                                              \
  CULPRIT_CHECKED T* operator+(Index index) const { return at(index); }
#define CULPRIT_SUBSCRIPTS                                                                                             \
  CULPRIT_SUBSCRIPT(int)                                                                                               \
  CULPRIT_SUBSCRIPT(unsigned)                                                                                          \
  CULPRIT_SUBSCRIPT(long)                                                                                              \
  CULPRIT_SUBSCRIPT(unsigned long)                                                                                     \
  CULPRIT_SUBSCRIPT(long long)                                                                                         \
  CULPRIT_SUBSCRIPT(unsigned long long)

/// `*(p + i)` too is checked against the allocation of `p`.
template <class T> struct checked_pointer {
  T* base;
  u64 site;
  u32 flags;

  template <class Index> CULPRIT_CHECKED T* at(Index index) const {
    return CULPRIT_AT_RUN_TIME(check_pointer<sizeof(T)>(site, flags, base, index)), base + index;
  }
  CULPRIT_SUBSCRIPTS
  CULPRIT_CHECKED T& operator*() const { return *at(0); }
  CULPRIT_CHECKED T* operator->() const { return at(0); }
};

/// `p + a + b`, where only `p` and the whole sum can be edited. It adds the terms up, and then checks once.
template <class T> struct checked_sum {
  checked_pointer<T> pointer;
  i64 index;

  CULPRIT_CHECKED checked_sum operator+(i64 term) const { return checked_sum{pointer, index + term}; }
  CULPRIT_CHECKED checked_sum operator-(i64 term) const { return checked_sum{pointer, index - term}; }
  CULPRIT_CHECKED T* total() const { return pointer.at(index); }
};

template <class T> struct checked_array {
  T* base;
  u64 extent;
  u64 site;
  u32 flags;

  template <class Index> CULPRIT_CHECKED T* at(Index index) const {
    return CULPRIT_AT_RUN_TIME(check_index(site, flags, extent, index)), base + index;
  }
  CULPRIT_SUBSCRIPTS
};

template <class T> CULPRIT_CHECKED checked_pointer<T> in_allocation(u64 site, u32 flags, T* base) {
  return checked_pointer<T>{base, site, flags};
}
template <class T> CULPRIT_CHECKED checked_sum<T> in_sum(u64 site, u32 flags, T* base) {
  return checked_sum<T>{checked_pointer<T>{base, site, flags}, 0};
}
template <class T, size_t Extent> CULPRIT_CHECKED checked_array<T> in_array(u64 site, u32 flags, T (&base)[Extent]) {
  return checked_array<T>{base, Extent, site, flags};
}
template <class T> CULPRIT_INLINE checked_array<T> in_dynamic_shared(u64 site, u32 flags, T* base) {
  const u32 slack = flags & starts_inside ? sizeof(T) - 1 : 0;
  return checked_array<T>{base, (dynamic_shared_bytes() + slack) / u32(sizeof(T)), site, flags};
}

#undef CULPRIT_SUBSCRIPTS
#undef CULPRIT_SUBSCRIPT
#undef CULPRIT_AT_RUN_TIME
#undef CULPRIT_CHECKED

} // namespace detail
} // namespace culprit

#define CULPRIT_IN(check, site, flags, ...) culprit::detail::check(site, flags, __VA_ARGS__)
#define CULPRIT_IN_PLACE(check, site, flags, ...) (culprit::detail::check(site, flags, __VA_ARGS__) + 0)
#define CULPRIT_TOTAL(...) (__VA_ARGS__).total()
#else
#define CULPRIT_TOTAL(...) (__VA_ARGS__)
#define CULPRIT_CONSTEXPR_TOTAL(...) (__VA_ARGS__)
#define CULPRIT_IN(check, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_IN_PLACE(check, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_IF_CONSTEXPR_CHECKED(wrap, check, site, flags, ...) (__VA_ARGS__)
#endif
