// What the accesses of a unit turn into under --bounds. Each wraps the pointer or array, and leaves the rest of the text alone:
//
//   p[i]         CULPRIT_IN(in_allocation, site, flags, p)[i]      held to the object that p is in
//   row[i]       CULPRIT_FROM(origin, site, flags, row)[i]         held to the object that row was made from
//   tile[i]      CULPRIT_IN(in_array, site, flags, tile)[i]
//
// An *origin* is a variable that the tool declares at the start of a function. It follows one of the function's pointers.
#pragma once
#pragma GCC system_header

#ifdef __CUDA_ARCH__
#include "access_checks.h"
#include "loop_tests.h"

namespace culprit {
namespace detail {

// The compiler checks for itself what it evaluates. GCC has had the built-in since version 9.
#if defined(__clang__) || __GNUC__ >= 9
#define CULPRIT_CHECKED CULPRIT_INLINE constexpr
#define CULPRIT_AT_RUN_TIME(otherwise, ...) (__builtin_is_constant_evaluated() ? otherwise : __VA_ARGS__)
#define CULPRIT_IF_CONSTEXPR_CHECKED(wrap, check, site, flags, ...) wrap(check, site, flags, __VA_ARGS__)
#else
#define CULPRIT_CHECKED CULPRIT_INLINE
#define CULPRIT_AT_RUN_TIME(otherwise, ...) __VA_ARGS__
#define CULPRIT_IF_CONSTEXPR_CHECKED(wrap, check, site, flags, ...) (__VA_ARGS__)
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

/// The alignment that an access to a T needs. No instruction needs more than 16.
template <class T, u32 Flags> struct alignment_for {
  enum : u32 { most = 1u << (Flags & alignment_mask), value = alignof(T) < most ? u32(alignof(T)) : u32(most) };
};

template <u32 Flags, class T> struct checked_pointer {
  T* base;
  u64 site;
  origin from;

  template <class Index> CULPRIT_CHECKED T* at(Index index) const {
    return CULPRIT_AT_RUN_TIME(void(), check_pointer<Flags, sizeof(T), alignment_for<T, Flags>::value>(
                                           site, from, bytes_at(base), index)),
           base + index;
  }
  CULPRIT_INLINE bool is_bad(i64 index) const {
    return is_bad_element<Flags, sizeof(T), alignment_for<T, Flags>::value>(from, bytes_at(base), index);
  }
  CULPRIT_SUBSCRIPTS
  CULPRIT_CHECKED T& operator*() const { return *at(0); }
  CULPRIT_CHECKED T* operator->() const { return at(0); }
};

template <u32 Flags, class T> struct checked_array {
  T* base;
  u64 extent;
  u64 site;

  template <class Index> CULPRIT_CHECKED T* at(Index index) const {
    return CULPRIT_AT_RUN_TIME(void(), check_index<Flags>(site, extent, index)), base + index;
  }
  CULPRIT_INLINE bool is_bad(i64 index) const { return is_bad_index<Flags>(extent, index); }
  CULPRIT_SUBSCRIPTS
};

/// One of PyTorch's accessors, whose subscript is held to its first dimension.
template <u32 Flags, class Accessor> struct checked_accessor {
  Accessor& accessor;
  u64 site;

  template <class Index> CULPRIT_INLINE auto operator[](Index index) const -> decltype(accessor[index]) {
    check_index<Flags>(site, u64(accessor.size(0)), i64(index));
    return accessor[index];
  }
};

/// Stands for the origin of a pointer that has none, and is to be looked up.
struct own_origin {};
static CULPRIT_INLINE origin origin_for(const volatile void* pointer, own_origin) { return look_up(pointer); }
static CULPRIT_INLINE origin origin_for(const volatile void*, origin known) { return known; }

/// Takes the place of `memcpy` or `memset`. The origins are read when it is called, since the arguments may set them.
template <u32 Flags, class To, class From> struct checked_bytes {
  u64 site;
  const To& to_origin;
  const From& from_origin;

  CULPRIT_INLINE void* operator()(void* to, const void* from, size_t bytes) const {
    check_bytes<Flags>(site, origin_for(from, from_origin), bytes_at(from), bytes);
    check_bytes<Flags>(site, origin_for(to, to_origin), bytes_at(to), bytes);
    return memcpy(to, from, bytes);
  }
  CULPRIT_INLINE void* operator()(void* to, int value, size_t bytes) const {
    check_bytes<Flags>(site, origin_for(to, to_origin), bytes_at(to), bytes);
    return memset(to, value, bytes);
  }
};

template <class T> CULPRIT_CHECKED origin origin_of(T* pointer) {
  return CULPRIT_AT_RUN_TIME(null_origin(), look_up(pointer));
}
template <class T> CULPRIT_CHECKED origin origin_of_array(T& array) {
  return CULPRIT_AT_RUN_TIME(null_origin(), origin{(const char*)&array, 0, sizeof array, true});
}
template <class T> CULPRIT_INLINE origin origin_of_dynamic_shared(T* start) {
  return origin{(const char*)start, 0, dynamic_shared_bytes(), true};
}
/// Gives `pointer` back.
template <class T> CULPRIT_CHECKED T* start_origin(origin& to_set, T* pointer) {
  return to_set = origin_of(pointer), pointer;
}

template <u32 Flags, class T> CULPRIT_CHECKED checked_pointer<Flags, T> in_allocation(u64 site, T* base) {
  return checked_pointer<Flags, T>{base, site, origin_of(base)};
}
/// `from` is a reference, since working out `base` may set it.
template <u32 Flags, class T>
CULPRIT_CHECKED checked_pointer<Flags, T> in_origin(u64 site, const origin& from, T* base) {
  return checked_pointer<Flags, T>{base, site, from};
}
template <u32 Flags, class T, size_t Extent>
CULPRIT_CHECKED checked_array<Flags, T> in_array(u64 site, T (&base)[Extent]) {
  return checked_array<Flags, T>{base, Extent, site};
}
template <u32 Flags, class T> CULPRIT_INLINE checked_array<Flags, T> in_dynamic_shared(u64 site, T* base) {
  const u32 slack = Flags & starts_inside ? sizeof(T) - 1 : 0;
  return checked_array<Flags, T>{base, (dynamic_shared_bytes() + slack) / u32(sizeof(T)), site};
}
template <u32 Flags, class Accessor>
CULPRIT_INLINE checked_accessor<Flags, Accessor> in_dimension(u64 site, Accessor&& accessor) {
  return checked_accessor<Flags, Accessor>{accessor, site};
}
template <u32 Flags, class To, class From>
CULPRIT_INLINE checked_bytes<Flags, To, From> in_bytes(u64 site, const To& to, const From& from) {
  return checked_bytes<Flags, To, From>{site, to, from};
}

#undef CULPRIT_SUBSCRIPTS
#undef CULPRIT_SUBSCRIPT
#undef CULPRIT_AT_RUN_TIME
#undef CULPRIT_CHECKED

} // namespace detail
} // namespace culprit

#define CULPRIT_IN(check, site, flags, ...) culprit::detail::check<flags>(site, __VA_ARGS__)
#define CULPRIT_FROM(origin, site, flags, ...) culprit::detail::in_origin<flags>(site, origin, __VA_ARGS__)
// For the argument of an atomic or the like, which must stay a pointer.
#define CULPRIT_IN_PLACE(check, site, flags, ...) (CULPRIT_IN(check, site, flags, __VA_ARGS__) + 0)
#define CULPRIT_FROM_IN_PLACE(origin, site, flags, ...) (CULPRIT_FROM(origin, site, flags, __VA_ARGS__) + 0)
// CULPRIT_BYTES(to's origin, from's origin, site, flags, memcpy)(to, from, bytes)
#define CULPRIT_BYTES(to, from, site, flags, ...) culprit::detail::in_bytes<flags>(site, to, from)
#define CULPRIT_LOOK_UP_EARLY(parameter, offset) culprit::detail::look_up_early<offset>(parameter);
#define CULPRIT_OWN culprit::detail::own_origin()
#define CULPRIT_SHARED_VARIABLE(...) culprit::detail::list_shared_variable(__VA_ARGS__)

// These two declare an origin: one that is set later, and that of a parameter.
#define CULPRIT_ORIGIN(name) culprit::detail::origin name __attribute__((unused)) = culprit::detail::null_origin();
#define CULPRIT_PARAMETER_ORIGIN(name, parameter)                                                                      \
  culprit::detail::origin name __attribute__((unused)) = culprit::detail::origin_of(parameter);
// Each of these wraps the pointer or array that another pointer is made from, and sets that one's origin.
#define CULPRIT_FROM_POINTER(name, ...) culprit::detail::start_origin(name, (__VA_ARGS__))
#define CULPRIT_FROM_ORIGIN(name, other, ...) (void(name = other), __VA_ARGS__)
#define CULPRIT_FROM_ARRAY(name, ...) (void(name = culprit::detail::origin_of_array(__VA_ARGS__)), __VA_ARGS__)
#define CULPRIT_FROM_DYNAMIC_SHARED(name, ...)                                                                         \
  (void(name = culprit::detail::origin_of_dynamic_shared(__VA_ARGS__)), __VA_ARGS__)
#else
namespace culprit {
namespace detail {
/// The host registers each device variable. hidden_branch.h says what this one is for.
static __device__ __attribute__((used)) void (*first_function)(bounds_payload*);
} // namespace detail
} // namespace culprit

#define CULPRIT_IN(check, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_FROM(origin, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_IN_PLACE(check, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_FROM_IN_PLACE(origin, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_BYTES(to, from, site, flags, ...) __VA_ARGS__
#define CULPRIT_SHARED_VARIABLE(...) __VA_ARGS__
#define CULPRIT_IF_CONSTEXPR_CHECKED(wrap, check, site, flags, ...) (__VA_ARGS__)
#define CULPRIT_LOOK_UP_EARLY(parameter, offset)
#define CULPRIT_ORIGIN(name)
#define CULPRIT_PARAMETER_ORIGIN(name, parameter)
#define CULPRIT_FROM_POINTER(name, ...) __VA_ARGS__
#define CULPRIT_FROM_ORIGIN(name, other, ...) __VA_ARGS__
#define CULPRIT_FROM_ARRAY(name, ...) __VA_ARGS__
#define CULPRIT_FROM_DYNAMIC_SHARED(name, ...) __VA_ARGS__
#endif
