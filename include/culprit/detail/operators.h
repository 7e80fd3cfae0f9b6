// How a check of arithmetic comes to see an operator's operands and result. Only device passes include it.
//
// The tool wraps the right operand, and leaves the rest of the text alone: `a * b` becomes `a * with_check(check, b)`. The
// operators below then call `check.apply<'*'>(a, b)`. In a template, the same text may have types that are no numbers. Those
// keep their own operators.
#pragma once
#pragma GCC system_header

#include "inlining.h"

#include <type_traits>

namespace culprit {
namespace detail {

/// The operator as the program would have called it.
template <char Sign> struct native;
// clang-format off
#define CULPRIT_EACH_OPERATOR(define) define('+', +) define('-', -) define('*', *) define('/', /) define('%', %)
#define CULPRIT_NATIVE(Sign, sign)                                                                                     \
  template <> struct native<Sign> {                                                                                    \
    template <class A, class B> static CULPRIT_INLINE constexpr auto apply(A a, B b) -> decltype(a sign b) {           \
      return a sign b;                                                                                                 \
    }                                                                                                                  \
    template <class A, class B> static CULPRIT_INLINE constexpr auto assign(A& a, B b) -> decltype(a sign##= b) {      \
      return a sign##= b;                                                                                              \
    }                                                                                                                  \
  };
// clang-format on

/// A *stand-in* is a class of culprit's that takes the place of a number. Its `plain()` gives that number.
template <class T, class = void> struct plain_type {
  typedef T type;
  static CULPRIT_INLINE constexpr T of(T value) { return value; }
};
template <class T> struct plain_type<T, typename T::is_culprits_stand_in> {
  typedef decltype(std::declval<T>().plain()) type;
  static CULPRIT_INLINE constexpr type of(T value) { return value.plain(); }
};
template <class T> using plain_t = typename plain_type<T>::type;
template <class T> CULPRIT_INLINE constexpr plain_t<T> plain(T value) { return plain_type<T>::of(value); }

template <class Check, class B> struct right_operand {
  typedef void is_culprits_stand_in;
  Check check;
  B value;

  CULPRIT_INLINE constexpr plain_t<B> plain() const { return detail::plain(value); }
};

/// products.h has the operators of a left operand that is a part of a delayed product.
template <class T> struct is_delayed : std::false_type {};

// The left operand is taken by value, since it may be a bit-field, or a host's constant that has no address on the device.
// clang-format off
#define CULPRIT_OPERATORS(Sign, sign)                                                                                  \
  template <class A, class Check, class B, class = typename std::enable_if<!is_delayed<A>::value>::type>               \
  CULPRIT_INLINE constexpr auto operator sign(A left, right_operand<Check, B> right)                                   \
      -> decltype(right.check.template apply<Sign>(left, right.value)) {                                               \
    return right.check.template apply<Sign>(left, right.value);                                                        \
  }                                                                                                                    \
  template <class A, class Check, class B>                                                                             \
  CULPRIT_INLINE constexpr auto operator sign##=(A&& target, right_operand<Check, B> right)                            \
      -> decltype(right.check.template assign<Sign>(target, right.value)) {                                            \
    return right.check.template assign<Sign>(target, right.value);                                                     \
  }
// clang-format on
CULPRIT_EACH_OPERATOR(CULPRIT_NATIVE)
CULPRIT_EACH_OPERATOR(CULPRIT_OPERATORS)
#undef CULPRIT_OPERATORS
#undef CULPRIT_NATIVE
#undef CULPRIT_EACH_OPERATOR

/// `Check::takes<T>::value` says whether it has a use for an operand of type T.
template <class Check, class T, class Result, bool Wanted = true>
using if_taken = typename std::enable_if<Check::template takes<plain_t<typename std::decay<T>::type>>::value == Wanted,
                                         Result>::type;

template <class Check, class B>
CULPRIT_INLINE constexpr if_taken<Check, B, right_operand<Check, B>> with_check(Check check, B value) {
  return right_operand<Check, B>{check, value};
}
template <class Check, class B> CULPRIT_INLINE constexpr if_taken<Check, B, B&&, false> with_check(Check, B&& value) {
  return static_cast<B&&>(value);
}

} // namespace detail
} // namespace culprit
