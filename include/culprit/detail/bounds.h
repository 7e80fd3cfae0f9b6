// The index checks of --bounds. `p[i]` becomes `indexed(site, p)[i]`, and `*p` becomes `*indexed(site, p)`.
#pragma once
#pragma GCC system_header

#ifdef __CUDA_ARCH__
namespace culprit {
namespace detail {

/// The span that `address` may be in. The assembly is not volatile and names no memory, which makes it a pure function to
/// the compiler: it is evaluated once for each pointer and moved out of loops.
static __device__ __forceinline__ span find_span(u64 address) {
  span found;
  asm("{\n\t"
      ".reg .pred bound, leaf;\n\t"
      ".reg .u64 at;\n\t"
      "mov.u64 %0, 0;\n\t"
      "mov.u64 %1, 0;\n\t"
      "setp.ne.u64 bound, %2, 0;\n\t"
      "add.u64 at, %2, %3;\n\t"
      "@bound ld.global.nc.v2.u64 {%0, %1}, [at];\n\t"
      "setp.lt.s64 leaf, %1, 0;\n\t"
      "add.u64 at, %0, %4;\n\t"
      "@leaf ld.global.nc.v2.u64 {%0, %1}, [at];\n\t"
      "}"
      : "=&l"(found.base), "=&l"(found.size)
      : "l"(unit_spans), "l"(u64(u32(address >> page_shift) % page_count * u32(sizeof(span)))),
        "l"(u64((u32(address) >> granule_shift) % granule_count * u32(sizeof(span)))));
  return found;
}

static __device__ __forceinline__ u32 dynamic_shared_bytes() {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

extern __shared__ char dynamic_shared_start[];

/// The indices [first, end) that may be used with a pointer.
struct window {
  i64 first, end;
  u64 allocation;
};
static const i64 unbounded = 0x7fffffffffffffffll;

static __device__ __forceinline__ window window_of(const volatile void* pointer, u64 element, u32 shape) {
  const void* const plain = const_cast<const void*>(pointer);
  const u64 slack = shape & may_be_end ? element : shape & starts_inside ? element - 1 : 0;
  if (__isShared(plain)) {
    // Static arrays come first, and the end of the last is the start of the dynamic part. So no lower limit is certain.
    const u32 offset = u32(__cvta_generic_to_shared(plain) - __cvta_generic_to_shared(dynamic_shared_start));
    const u32 size = dynamic_shared_bytes();
    return window{-unbounded, offset <= size && size ? i64((size - offset + u32(slack)) / u32(element)) : unbounded, 0};
  }
  if (__isLocal(plain) || __isConstant(plain)) return window{-unbounded, unbounded, 0};
  const span found = find_span(reinterpret_cast<u64>(plain));
  const u64 offset = reinterpret_cast<u64>(plain) - found.base, size = found.size & (span_freed - 1);
  const bool known = offset <= size && found.size, freed = found.size & span_freed;
  const i64 first = -i64(offset / element), end = freed ? first : i64((size - offset + slack) / element);
  return window{known ? first : -unbounded, known ? end : unbounded, found.base};
}

static __device__ __forceinline__ int clamp_to_int(i64 value) {
  return value < -0x7fffffff - 1 ? -0x7fffffff - 1 : value > 0x7fffffff ? 0x7fffffff : int(value);
}

/// An index of 32 bits is compared in 32 bits. The limits are the same for each access, so they are narrowed once.
template <class Index> static __device__ __forceinline__ bool outside(Index index, i64 first, i64 end) {
  if (sizeof(Index) > 4) return i64(index) < first || i64(index) >= end;
  if (Index(-1) < Index(1)) return int(index) < clamp_to_int(first) || int(index) > clamp_to_int(end - 1);
  return u32(index) >= (end <= 0 ? 0 : end > 0xffffffffll ? 0xffffffffu : u32(end)) && u32(index) != 0xffffffffu;
}

[[noreturn]] static __device__ __noinline__ __attribute__((unused)) void
fail_bounds(u64 site, u32 shape, i64 index, i64 extent, u64 allocation, u32 element) {
  const bounds_payload payload = {allocation, element};
  fail(site, shape | u32(sizeof payload) << payload_shift, u64(index), u64(extent), &payload);
}

/// Looks the pointer up again, so that the passing path need not keep what only the report uses.
[[noreturn]] static __device__ __noinline__ __attribute__((unused)) void
fail_pointer(u64 site, u32 shape, const volatile void* pointer, i64 index, u32 element) {
  const window allowed = window_of(pointer, element, shape & ~may_be_end);
  const i64 first = allowed.first == -unbounded ? 0 : allowed.first;
  fail_bounds(site, shape, index - first, allowed.end - first, allowed.allocation, element);
}

template <class T> struct checked_pointer {
  T* base;
  u64 site;
  u32 shape;

  template <class Index> CULPRIT_INLINE T* at(Index index) const {
    const window allowed = window_of(base, sizeof(T), shape);
    if (outside(index, allowed.first, allowed.end)) {
      fail_pointer(site, shape, base, i64(index), sizeof(T));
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
      fail_bounds(site, shape, i64(index), i64(extent), 0, sizeof(T));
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
