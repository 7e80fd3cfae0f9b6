// Keeps a product next to the sum that it is part of. Only device passes include it.
//
// ptxas fuses a multiplication and an addition only if no branch lies between them, and the fused result has other last bits.
// In `a[i] * b[i] - c[i]`, the check of `c[i]` would lie there. So the tool writes `first_factor(a[i]) * b[i] - c[i]`, in which
// the multiplication waits until the subtraction has both its operands.
#pragma once
#pragma GCC system_header

#include "inlining.h"

#include <type_traits>

namespace culprit {
namespace detail {

template <class T> struct product {
  T first, second;

  CULPRIT_INLINE constexpr T value() const { return first * second; }
};

// clang-format off
#define CULPRIT_SUMS(sign)                                                                                             \
  template <class T, class U> CULPRIT_INLINE constexpr auto operator sign(product<T> left, U right)->decltype(T() sign right) { \
    return left.value() sign right;                                                                                    \
  }                                                                                                                    \
  template <class T, class U>                                                                                          \
  CULPRIT_INLINE constexpr auto operator sign(product<T> left, product<U> right)->decltype(T() sign U()) {             \
    return left.value() sign right.value();                                                                            \
  }                                                                                                                    \
  template <class U, class T> CULPRIT_INLINE constexpr U& operator sign##=(U& target, product<T> right) {              \
    return target sign##= right.value();                                                                              \
  }
// clang-format on
CULPRIT_SUMS(+)
CULPRIT_SUMS(-)
#undef CULPRIT_SUMS

template <class T> struct factor {
  T value;

  template <class U> CULPRIT_INLINE constexpr auto operator*(U other) const -> product<decltype(T() * other)> {
    typedef decltype(T() * other) result;
    return product<result>{result(value), result(other)};
  }
};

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
