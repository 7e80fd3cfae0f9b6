// Takes a built-in comparison apart without changing it. `operands<>() <= a < b` binds as `(operands<>() <= a) < b`,
// and yields the result together with both values. Only device passes include it.
#pragma once
#pragma GCC system_header

#include "recorder.h"

namespace culprit {
namespace detail {

template <bool Condition, class Then, class Else> struct choose {
  typedef Then type;
};
template <class Then, class Else> struct choose<false, Then, Else> {
  typedef Else type;
};

/// How a scalar travels in 64 bits.
template <class T, bool IsEnum = __is_enum(T)> struct encoding {
  static constexpr u32 kind = sizeof(T) > 8 ? no_value : T(-1) < T(1) ? signed_value : unsigned_value;
  static CULPRIT_INLINE u64 bits(T value) { return u64(value); }
};
template <class T> struct encoding<T, true> {
  typedef encoding<__underlying_type(T)> base;
  static constexpr u32 kind = base::kind;
  static CULPRIT_INLINE u64 bits(T value) { return base::bits(static_cast<__underlying_type(T)>(value)); }
};
template <> struct encoding<bool> {
  static constexpr u32 kind = bool_value;
  static CULPRIT_INLINE u64 bits(bool value) { return value; }
};
template <> struct encoding<float> {
  static constexpr u32 kind = float_value;
  static CULPRIT_INLINE u64 bits(float value) { return __float_as_uint(value); }
};
template <> struct encoding<double> {
  static constexpr u32 kind = real_value;
  static CULPRIT_INLINE u64 bits(double value) { return u64(__double_as_longlong(value)); }
};
template <class T> struct encoding<T*, false> {
  static constexpr u32 kind = pointer_value;
  static CULPRIT_INLINE u64 bits(T* value) { return reinterpret_cast<u64>(value); }
};
template <> struct encoding<decltype(nullptr)> {
  static constexpr u32 kind = pointer_value;
  static CULPRIT_INLINE u64 bits(decltype(nullptr)) { return 0; }
};

template <class L, class R> struct comparison {
  bool holds;
  L left;
  R right;
  /// For `a < b && "why"`.
  CULPRIT_INLINE constexpr comparison operator&&(const char*) const { return *this; }
};

template <class L, class R>
[[noreturn]] static CULPRIT_INLINE void fail_comparison(comparison<L, R> values, u64 site, u32 flags,
                                                        const void* payload = nullptr) {
  fail(site, flags | encoding<L>::kind | encoding<R>::kind << kind_width, encoding<L>::bits(values.left),
       encoding<R>::bits(values.right), payload);
}

template <class L, class R> static CULPRIT_INLINE constexpr int verify(u64 site, u32 flags, comparison<L, R> values) {
  return values.holds || !pause_warp(flags) ? 0 : (fail_comparison(values, site, flags), 0);
}

/// Stands for an operand type that is to be deduced. The tool names the type where deduction would change the meaning:
/// for a bit-field, a null pointer constant, or a class that converts.
struct deduced;

#define CULPRIT_EACH_COMPARISON(define) define(<) define(<=) define(>) define(>=) define(==) define(!=)

template <class L, class R> struct left_operand {
  L left;
#define CULPRIT_COMPARE(op)                                                                                            \
  template <class = void> CULPRIT_INLINE constexpr comparison<L, R> operator op(R right) const {                       \
    return comparison<L, R>{left op right, left, right};                                                               \
  }
  CULPRIT_EACH_COMPARISON(CULPRIT_COMPARE)
#undef CULPRIT_COMPARE
};

template <class L> struct left_operand<L, deduced> {
  L left;
#define CULPRIT_COMPARE(op)                                                                                            \
  template <class R> CULPRIT_INLINE constexpr comparison<L, R> operator op(R right) const {                            \
    return comparison<L, R>{left op right, left, right};                                                               \
  }
  CULPRIT_EACH_COMPARISON(CULPRIT_COMPARE)
#undef CULPRIT_COMPARE
};
#undef CULPRIT_EACH_COMPARISON

template <class L = deduced, class R = deduced> struct operands {
  CULPRIT_INLINE constexpr left_operand<L, R> operator<=(L left) const { return left_operand<L, R>{left}; }
};
template <class R> struct operands<deduced, R> {
  template <class L> CULPRIT_INLINE constexpr left_operand<L, R> operator<=(L left) const {
    return left_operand<L, R>{left};
  }
};

} // namespace detail
} // namespace culprit

// CULPRIT_UNWRAP((a < b) && "why") is `a < b && "why"`.
#define CULPRIT_UNWRAP(...) CULPRIT_UNWRAP_FIRST __VA_ARGS__
#define CULPRIT_UNWRAP_FIRST(...) __VA_ARGS__
