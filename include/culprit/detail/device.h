// What the device sites of a rewritten unit turn into. Only device passes include it.
#pragma once
#pragma GCC system_header

#include "terms.h"

namespace culprit {
namespace detail {

/// Not [[noreturn]], so that it can pause the warp.
static CULPRIT_INLINE void trap(u64 site, u32 flags) {
  if (pause_warp(flags)) fail(site, flags);
}
/// As a condition, so that it can stand before an asm statement.
static CULPRIT_INLINE bool trapped(u64 site, u32 flags) { return trap(site, flags), true; }

/// Format arguments, each a value_kind and then 8 bytes, or text up to a NUL. What does not fit is left out.
struct argument_pack {
  u32 size;
  u8 bytes[payload_bytes];

  CULPRIT_INLINE void add_bits(u32 kind, u64 bits) {
    if (size + 9 > payload_bytes) return;
    bytes[size++] = u8(kind);
#pragma unroll 1
    for (int i = 0; i < 8; ++i) bytes[size++] = u8(bits >> 8 * i);
  }
  /// Leaves room for the `later` arguments that follow.
  CULPRIT_INLINE void add_text(const char* text, u32 later) {
    if (!text || size + 2 > payload_bytes) return add_bits(pointer_value, 0);
    bytes[size++] = u8(text_value);
#pragma unroll 1
    for (; *text && size + 1 + 9 * later < payload_bytes; ++text) bytes[size++] = u8(*text);
    bytes[size++] = 0;
  }
  template <class T> CULPRIT_INLINE void add_one(T value, bool, u32) {
    add_bits(encoding<T>::kind, encoding<T>::bits(value));
  }
  template <class T> CULPRIT_INLINE void add_one(T* value, bool is_text, u32 later) {
    if (is_text) return add_text(reinterpret_cast<const char*>(reinterpret_cast<u64>(value)), later);
    add_bits(pointer_value, reinterpret_cast<u64>(value));
  }
  CULPRIT_INLINE void add(u64) {}
  /// Bit n of `texts` says that argument n is for a `%s`.
  template <class T, class... Rest> CULPRIT_INLINE void add(u64 texts, T value, Rest... rest) {
    add_one(value, texts & 1, sizeof...(Rest));
    add(texts >> 1, rest...);
  }
};

template <class... Arguments>
[[noreturn]] static CULPRIT_INLINE void fail_formatted(u64 site, u32 flags, u64 texts, const char*,
                                                       Arguments... arguments) {
  argument_pack pack;
  pack.size = 0;
  pack.add(texts, arguments...);
  fail(site, flags | pack.size << payload_shift, 0, 0, sizeof...(Arguments) ? pack.bytes : nullptr);
}

template <class L, class R, class... Arguments>
[[noreturn]] static CULPRIT_INLINE void fail_formatted(comparison<L, R> values, u64 site, u32 flags, u64 texts,
                                                       const char*, Arguments... arguments) {
  argument_pack pack;
  pack.size = 0;
  pack.add(texts, arguments...);
  fail_comparison(values, site, flags | pack.size << payload_shift, pack.bytes);
}

template <u32 Slots, class... Arguments>
[[noreturn]] static CULPRIT_INLINE void fail_formatted(seen_terms<Slots> seen, u64 site, u32 flags, u64 texts,
                                                       const char*, Arguments... arguments) {
  argument_pack pack;
  pack.size = sizeof seen.slots;
  memcpy(pack.bytes, seen.slots, sizeof seen.slots);
  pack.add(texts, arguments...);
  fail(site, flags | seen_terms<Slots>::flags | pack.size << payload_shift, 0, 0, pack.bytes);
}

/// For `__assert_fail` and `__assertfail`. The message travels only where the tool could not read it (`texts` is 1).
template <class... Rest>
[[noreturn]] static CULPRIT_INLINE void fail_directly(u64 site, u32 flags, u64 texts, const void* message, Rest...) {
  if (texts) fail_formatted(site, flags, texts, "", static_cast<const char*>(message));
  fail(site, flags);
}

template <u32 Slots, class... Rest>
[[noreturn]] static CULPRIT_INLINE void fail_directly(seen_terms<Slots> seen, u64 site, u32 flags, u64 texts,
                                                      const void* message, Rest...) {
  if (texts) fail_formatted(seen, site, flags, texts, "", static_cast<const char*>(message));
  fail_terms(seen, site, flags);
}

/// Takes the place of a `printf` that gives an assert's message, just before `__assert_fail`. It prints, and then fails with the
/// arguments that come after the first `Skipped`.
template <u32 Skipped, u32 Slots> struct print_and_fail {
  seen_terms<Slots> seen;
  u64 site;
  u32 flags;
  u64 texts;

  template <class... Arguments> CULPRIT_INLINE int operator()(const char* format, Arguments... arguments) const {
    const int printed = ::printf(format, arguments...);
    if (pause_warp(flags)) skip(count<Skipped>(), arguments...);
    return printed;
  }

private:
  template <u32> struct count {};
  template <class... Arguments> CULPRIT_INLINE void skip(count<0>, Arguments... arguments) const {
    fail_formatted(seen, site, flags, texts, "", arguments...);
  }
  template <u32 Left, class First, class... Rest, class = typename choose<Left != 0, count<1>, void>::type&>
  CULPRIT_INLINE void skip(count<Left>, First, Rest... rest) const {
    skip(count<Left - 1>(), rest...);
  }
};

/// The value of a `throw` that is one arm of a conditional expression.
struct never {
  template <class T> CULPRIT_INLINE operator T&() const { __builtin_unreachable(); }
};

template <class T> struct type_tag {};

/// The end of the unit overloads this for each type that it throws, and argument-dependent lookup finds those.
static CULPRIT_INLINE u64 thrown_key(...) { return 0; }

template <class Result, class T> [[noreturn]] static CULPRIT_INLINE Result throw_value(u64 site, u32 flags, T value) {
  static_assert(sizeof(T) <= 256, "culprit: a value thrown in device code may have at most 256 bytes");
  fail(site, flags | u32(sizeof(T)) << payload_shift, thrown_key(static_cast<type_tag<T>*>(nullptr)), 0,
       &reinterpret_cast<const char&>(value));
}

/// For a throw whose whole value is in the site table.
template <class Result> [[noreturn]] static CULPRIT_INLINE Result throw_constant(u64 site, u32 flags) {
  fail(site, flags);
}

#ifdef __CUDACC_RDC__
/// Brackets a launch made on the device.
struct child_launch {
  child_configuration asked;
  cudaError_t older;

  CULPRIT_INLINE child_launch() : asked(), older(cudaPeekAtLastError()) {}
  static CULPRIT_INLINE dim3 keep(u32* to, dim3 size) { return to[0] = size.x, to[1] = size.y, to[2] = size.z, size; }
  CULPRIT_INLINE dim3 grid(dim3 size) { return keep(asked.grid, size); }
  CULPRIT_INLINE dim3 block(dim3 size) { return keep(asked.block, size); }
  CULPRIT_INLINE size_t shared(size_t bytes) { return asked.shared_bytes = bytes; }
  CULPRIT_INLINE void check(u64 site, u32 flags) const {
    const cudaError_t status = cudaPeekAtLastError();
    if (status == cudaSuccess || status == older) return;
    const child_configuration copy = asked;
    flags |= u32(sizeof copy) << payload_shift;
    if (!(flags & goes_on)) fail(site, flags, u64(status), 0, &copy);
    record_failure(site, flags, u64(status), 0, &copy);
  }
};
#endif

} // namespace detail
} // namespace culprit

#define CULPRIT_CHECK(site, flags, ...) (static_cast<bool>(__VA_ARGS__) ? void(0) : culprit::detail::fail(site, flags))
#define CULPRIT_CHECK_AND_PAUSE_WARP(site, flags, ...)                                                                 \
  (static_cast<bool>(__VA_ARGS__) ? void(0) : culprit::detail::trap(site, flags))

// The names that sources rewritten by version 0.1 use.
#define CULPRIT_CHECK_IN_TURN CULPRIT_CHECK_AND_PAUSE_WARP
namespace culprit {
namespace detail {
static CULPRIT_INLINE bool takes_turn(u32 flags) { return pause_warp(flags); }
} // namespace detail
} // namespace culprit

// The call that is never made lets the compiler check the format against its arguments.
#define CULPRIT_CHECK_FORMAT(...) static_cast<void>(sizeof(::printf(" " __VA_ARGS__)))
