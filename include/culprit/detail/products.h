// Keeps a product next to the sum that it is part of. Only device passes include it.
//
// ptxas fuses a multiplication and an addition only if no branch lies between them, and the fused result has other last bits.
// In `a[i] * b[i] - c[i]`, the check of `c[i]` would lie there. So the tool writes `first_factor(a[i]) * b[i] - c[i]`, in which
// the multiplication is *delayed* until the subtraction has both its operands.
#pragma once
#pragma GCC system_header

#include "operators.h"

namespace culprit {
namespace detail {

template <class T, class U> struct product {
  typedef void is_culprits_stand_in;
  T first;
  U second;

  CULPRIT_INLINE constexpr auto plain() const -> decltype(first * second) { return first * second; }
};

template <class T> struct factor {
  T value;

  template <class U> CULPRIT_INLINE constexpr product<T, U> operator*(U other) const {
    return product<T, U>{value, other};
  }
};

template <class T, class U> struct is_delayed<product<T, U>> : std::true_type {};
template <class T> struct is_delayed<factor<T>> : std::true_type {};

// clang-format off
#define CULPRIT_SUMS(sign)                                                                                             \
  template <class T, class U, class Right>                                                                             \
  CULPRIT_INLINE constexpr auto operator sign(product<T, U> left, Right right)->decltype(left.plain() sign right) {    \
    return left.plain() sign right;                                                                                    \
  }                                                                                                                    \
  template <class T, class U, class V, class W>                                                                        \
  CULPRIT_INLINE constexpr auto operator sign(product<T, U> left, product<V, W> right)                                 \
      ->decltype(left.plain() sign right.plain()) {                                                                    \
    return left.plain() sign right.plain();                                                                            \
  }                                                                                                                    \
  template <class Target, class T, class U>                                                                            \
  CULPRIT_INLINE constexpr Target& operator sign##=(Target& target, product<T, U> right) {                             \
    return target sign##= right.plain();                                                                               \
  }
// clang-format on
CULPRIT_SUMS(+)
CULPRIT_SUMS(-)
#undef CULPRIT_SUMS

template <class T>
CULPRIT_INLINE constexpr typename std::enable_if<std::is_arithmetic<T>::value, factor<T>>::type first_factor(T value) {
  return factor<T>{value};
}
/// For another architecture, the same text may have a type such as `__half`.
template <class T>
CULPRIT_INLINE constexpr typename std::enable_if<!std::is_arithmetic<typename std::decay<T>::type>::value, T&&>::type
first_factor(T&& value) {
  return static_cast<T&&>(value);
}

} // namespace detail
} // namespace culprit

#define CULPRIT_FACTOR(...) culprit::detail::first_factor(__VA_ARGS__)
