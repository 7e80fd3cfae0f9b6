// The index checks of --bounds. `p[i]` becomes `indexed(site, p)[i]`, and `*p` becomes `*indexed(site, p)`.
#pragma once
#pragma GCC system_header

#ifdef __CUDA_ARCH__
namespace culprit {
namespace detail {

/// The span that `address` may be in. It is looked up once for each pointer, not for each access: nvcc moves assembly that is
/// not volatile out of loops, and ptxas merges repeats of it as long as no instruction is predicated.
static __device__ __forceinline__ span find_span(u64 address) {
  const u64 in_directory = u32(address >> page_shift) % page_count * u32(sizeof(span));
  const u64 in_leaf = (u32(address) >> granule_shift) % granule_count * u32(sizeof(span));
  const u64 page =
      unit_spans ? reinterpret_cast<u64>(unit_spans) + in_directory : u64(__cvta_generic_to_global(&no_span));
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

static __device__ __forceinline__ u32 dynamic_shared_bytes() {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

extern __shared__ char dynamic_shared_start[];

static __device__ __forceinline__ u64 slack_of(u64 element, u32 shape) {
  return shape & may_be_end ? element : shape & starts_inside ? element - 1 : 0;
}

/// The elements from a shared pointer to the end of dynamic shared memory, or -1 if it is not in that. Static arrays come
/// first, and the end of the last is the start of the dynamic part, so no lower limit is certain.
static __device__ __forceinline__ i64 shared_extent(const void* pointer, u32 element, u32 shape) {
  const u32 offset = u32(__cvta_generic_to_shared(pointer) - __cvta_generic_to_shared(dynamic_shared_start));
  const u32 size = dynamic_shared_bytes();
  return offset <= size && size ? i64((size - offset + u32(slack_of(element, shape))) / element) : -1;
}

/// It works in bytes, which leaves a multiply-add and a comparison for each access, and little to work out for each pointer.
template <u64 Element, class Index>
static __device__ __forceinline__ bool is_outside_span(u64 address, Index index, u64 slack) {
  const span found = find_span(address);
  const u64 size = found.size & (span_freed - 1), below = address - found.base;
  const u64 limit = size + slack - (Element - 1);
  const bool is_known = below <= size, has_room = (size == found.size) & (i64(limit) > 0);
  // No offset from the middle of the address space reaches its very end.
  const u64 start = is_known ? below : 1ull << 63, end = is_known ? (has_room ? limit : 0) : ~0ull;
  const bool wraps = sizeof(Index) > 4 && (u64(index) + (1ull << 48)) >> 49;
  return (start + u64(i64(index) * i64(Element)) >= end) | (wraps & is_known);
}

template <u64 Element, class Index>
static __device__ __forceinline__ bool is_outside(const void* pointer, Index index, u32 shape) {
  // The lookup comes before any branch, or the compiler would not share it between accesses.
  const u64 address = __isGlobal(pointer) ? reinterpret_cast<u64>(pointer) : 0;
  const bool outside_global = is_outside_span<Element>(address, index, slack_of(Element, shape));
  const i64 extent = __isShared(pointer) ? shared_extent(pointer, Element, shape) : -1;
  return (__isGlobal(pointer) & outside_global) | ((extent >= 0) & (i64(index) >= extent));
}

[[noreturn]] static __device__ __forceinline__ void fail_bounds(u64 site, u32 shape, i64 index, i64 extent) {
  fail(site, shape, u64(index), u64(extent));
}

/// Looks the pointer up again, so that the passing path need not keep what only the report uses.
template <class Index>
static __device__ __noinline__ void record_pointer(u64 site, u32 shape, const void* pointer, Index index, u32 element) {
  shape &= ~may_be_end;
  if (__isShared(pointer)) fail_bounds(site, shape, index, shared_extent(pointer, element, shape));
  const span found = find_span(reinterpret_cast<u64>(pointer));
  // The host divides: a 64-bit division here would cost each kernel registers.
  const bounds_payload payload = {found.base, element, reinterpret_cast<u64>(pointer) - found.base};
  fail(site, shape | u32(sizeof payload) << payload_shift, u64(index), found.size & (span_freed - 1), &payload);
}

template <class T> struct checked_pointer {
  T* base;
  u64 site;
  u32 shape;

  template <class Index> CULPRIT_INLINE T* at(Index index) const {
    const void* const pointer = const_cast<const void*>(static_cast<const volatile void*>(base));
    if (is_outside<sizeof(T)>(pointer, index, shape)) {
      record_pointer(site, shape, pointer, index, sizeof(T));
      leave();
    }
    return base + index;
  }
  CULPRIT_INLINE T& operator[](int index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](unsigned index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](long index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](unsigned long index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](long long index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](unsigned long long index) const { return *at(index); }
  CULPRIT_INLINE T& operator*() const { return *at(0); }
  CULPRIT_INLINE T* operator->() const { return at(0); }
  /// For `*(p + i)`, which is checked against the allocation of `p`.
  template <class Index> CULPRIT_INLINE T* operator+(Index index) const { return &(*this)[index]; }
};

template <class T> struct checked_array {
  T* base;
  u64 extent;
  u64 site;
  u32 shape;

  template <class Index> CULPRIT_INLINE T* at(Index index) const {
    const u64 end = extent + (shape & may_be_end ? 1 : 0);
    if (sizeof(Index) <= 4 && end <= 0x7fffffff ? u32(index) >= u32(end) : u64(index) >= end)
      fail_bounds(site, shape, i64(index), i64(extent));
    return base + index;
  }
  CULPRIT_INLINE T& operator[](int index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](unsigned index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](long index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](unsigned long index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](long long index) const { return *at(index); }
  CULPRIT_INLINE T& operator[](unsigned long long index) const { return *at(index); }
  template <class Index> CULPRIT_INLINE T* operator+(Index index) const { return &(*this)[index]; }
};

template <class T> CULPRIT_INLINE checked_pointer<T> in_allocation(u64 site, u32 shape, T* base) {
  return checked_pointer<T>{base, site, shape};
}
template <class T, size_t Extent> CULPRIT_INLINE checked_array<T> in_array(u64 site, u32 shape, T (&base)[Extent]) {
  return checked_array<T>{base, Extent, site, shape};
}
template <class T> CULPRIT_INLINE checked_array<T> in_dynamic_shared(u64 site, u32 shape, T* base) {
  const u32 slack = shape & starts_inside ? sizeof(T) - 1 : 0;
  return checked_array<T>{base, (dynamic_shared_bytes() + slack) / u32(sizeof(T)), site, shape};
}

} // namespace detail
} // namespace culprit

#define CULPRIT_IN(check, site, shape, ...) culprit::detail::check(site, shape, __VA_ARGS__)
#define CULPRIT_IN_PLACE(check, site, shape, ...) (culprit::detail::check(site, shape, __VA_ARGS__) + 0)
#else
#define CULPRIT_IN(check, site, shape, ...) (__VA_ARGS__)
#define CULPRIT_IN_PLACE(check, site, shape, ...) (__VA_ARGS__)
#endif
