// The tests of --overflow. Only device passes include it.
//
// A signed operation and a division are tested where they stand. Unsigned arithmetic may wrap on its way, so each operation hands
// its exact result to the next, and only the last is tested: against what its *target*, the place where it is used, can hold.
//
// The branches are not hidden, since nvcc can then decide or merge many of them. It also moves a product past them to its sum.
#pragma once
#pragma GCC system_header

#include "hidden_branch.h"
#include "operands.h"
#include "operators.h"

namespace culprit {
namespace detail {

typedef __int128 i128;

/// The target of an index or a pointer's offset. That of an expression that may wrap is `void`.
struct as_offset {};
template <class T> using decayed = typename std::decay<T>::type;

template <class T>
struct is_integer
    : std::integral_constant<bool, (std::is_integral<T>::value || std::is_enum<T>::value) &&
                                       std::is_convertible<T, int>::value &&
                                       sizeof(typename std::conditional<std::is_scalar<T>::value, T, int>::type) <= 8> {
};

template <class T, class Exact> struct with_exact {
  typedef void is_culprits_stand_in;
  T value;
  /// Modulo the range of Exact, which can hide a failure but never make one.
  Exact exact;

  CULPRIT_INLINE constexpr T plain() const { return value; }
};

template <class T> CULPRIT_INLINE constexpr auto exact_of(T value) -> decltype(+value) { return +value; }
template <class T, class Exact> CULPRIT_INLINE constexpr Exact exact_of(with_exact<T, Exact> result) {
  return result.exact;
}

template <class T> struct unsigned_type : std::make_unsigned<T> {};
template <> struct unsigned_type<i128> {
  typedef unsigned __int128 type;
};

template <char Sign, class T> CULPRIT_INLINE constexpr T wrapping(T a, T b) {
  typedef typename unsigned_type<T>::type bits;
  return T(native<Sign>::apply(bits(a), bits(b)));
}

template <class T> CULPRIT_INLINE constexpr T lowest() { return T(u64(1) << (8 * sizeof(T) - 1)); }

template <class T> CULPRIT_INLINE constexpr bool has_sign(T value) { return (value & lowest<T>()) != 0; }

template <char Sign> struct sign_tag {};

/// Whether the operation is undefined. T is `int` or wider.
template <class T, char Sign> CULPRIT_INLINE constexpr bool is_undefined(T a, T b, sign_tag<Sign>) {
  static_assert(Sign == '/' || Sign == '%', "the other signs have overloads of their own");
  return (b == 0) | (std::is_signed<T>::value & (a == lowest<T>()) & (b == T(-1)));
}
template <class T> CULPRIT_INLINE constexpr bool is_undefined(T a, T b, sign_tag<'+'>) {
  return std::is_signed<T>::value && has_sign((wrapping<'+'>(a, b) ^ a) & (wrapping<'+'>(a, b) ^ b));
}
template <class T> CULPRIT_INLINE constexpr bool is_undefined(T a, T b, sign_tag<'-'>) {
  return std::is_signed<T>::value && has_sign((wrapping<'-'>(a, b) ^ a) & (a ^ b));
}
template <class T> CULPRIT_INLINE constexpr bool is_undefined(T a, T b, sign_tag<'*'>) {
  typedef typename std::conditional<sizeof(T) == 4, i64, i128>::type wide;
  return std::is_signed<T>::value &&
         T(wide(a) * wide(b) >> 8 * sizeof(T)) != (has_sign(wrapping<'*'>(a, b)) ? T(-1) : T(0));
}

/// Whether a result of type T, whose exact value is given, arrives in Target as another number. A negative number that goes
/// into an unsigned type that is wide enough can still be had back.
template <class Target, class T, bool IsInteger = std::is_integral<Target>::value> struct arrival {
  /// The narrower of the two types.
  typedef T limit;
  template <class Exact> static CULPRIT_INLINE constexpr bool is_wrong(T, Exact) { return false; }
};
template <class Target, class T> struct arrival<Target, T, true> {
  typedef typename std::conditional<sizeof(Target) <= sizeof(T), Target, T>::type limit;
  template <class Exact> static CULPRIT_INLINE constexpr bool is_wrong(T value, Exact exact) {
    return sizeof(Target) >= 4 && (std::is_signed<Target>::value ? exact != Exact(Target(value))
                                                                 : sizeof(Target) > sizeof(T) && exact != Exact(value));
  }
};
/// An address has 64 bits, so in an offset of that size it does not matter whether the highest is a sign.
template <class T> struct arrival<as_offset, T, false> {
  typedef T limit;
  template <class Exact> static CULPRIT_INLINE constexpr bool is_wrong(T value, Exact exact) {
    return (exact != Exact(value)) & (sizeof(T) < 8 || exact != Exact(i64(value)));
  }
};

template <class T> CULPRIT_INLINE constexpr u32 kind_of_integer(T) { return encoding<T>::kind; }
CULPRIT_INLINE constexpr u32 kind_of_integer(i128 value) {
  return value == i64(value) ? signed_value : value == u64(value) ? unsigned_value : no_value;
}

CULPRIT_NAMED void culprit_record_integers(u64 site, u32 flags, u64 left, u64 right) {
  record_failure(site, flags, left, right, nullptr);
}

// hidden_branch.h says what these two are for.
static __device__ __noinline__ void declare_record_integers(u64 site) { culprit_record_integers(site, 0, 0, 0); }
static __device__ __attribute__((used)) void (*first_integer_function)(u64) = declare_record_integers;

/// The call is in assembly so that nvcc does not merge it with others, which would cost the passing side some moves.
static __device__ CULPRIT_SMALL void record_integers_and_leave(u64 site, u32 flags, u64 left, u64 right) {
  asm volatile(CULPRIT_FREQUENCY(1) "call culprit_record_integers, (%0, %1, %2, %3);\n\texit;" ::"l"(site), "r"(flags),
               "l"(left), "l"(right));
  __builtin_unreachable();
}

template <u32 Bits, class Target, u32 Flags> struct integer_check {
  u64 site;

  template <class T> using takes = is_integer<T>;
  typedef typename std::conditional<(Bits & exact_is_narrow) != 0, i64, i128>::type exact_type;

  template <class A, class B>
  using are_integers = std::integral_constant<bool, is_integer<plain_t<A>>::value && is_integer<plain_t<B>>::value>;
  template <char Sign, class A, class B>
  using value_type = decltype(native<Sign>::apply(std::declval<plain_t<A>>(), std::declval<plain_t<B>>()));
  template <class T>
  using result_type = typename std::conditional<(Bits & hands_on_exact) != 0, with_exact<T, exact_type>, T>::type;

  template <char Sign, class A, class B, class T = value_type<Sign, A, B>>
  CULPRIT_INLINE CULPRIT_CONSTEXPR typename std::enable_if<are_integers<A, B>::value, result_type<T>>::type
  apply(A a, B b) const {
    return as(work_out<Sign, Target>(a, b), static_cast<result_type<T>*>(nullptr));
  }
  template <char Sign, class A, class B, class T = value_type<Sign, A, B>>
  CULPRIT_INLINE constexpr typename std::enable_if<!are_integers<A, B>::value, T>::type apply(A a, B b) const {
    return native<Sign>::apply(plain(a), plain(b));
  }

  template <char Sign, class A, class B, class Value = typename std::remove_cv<A>::type>
  CULPRIT_INLINE CULPRIT_CONSTEXPR
      typename std::enable_if<std::is_integral<A>::value && is_integer<Value>::value, A&>::type
      assign(A& target, B b) const {
    target = Value(work_out<Sign, Value>(Value(target), b).value);
    return target;
  }
  template <char Sign, class A, class B, class Value = typename std::remove_cv<A>::type,
            class = typename std::enable_if<!(std::is_integral<A>::value && is_integer<Value>::value)>::type>
  CULPRIT_INLINE constexpr auto assign(A& target, B b) const -> decltype(native<Sign>::assign(target, plain(b))) {
    return native<Sign>::assign(target, plain(b));
  }

  template <char Sign, class To, class A, class B, class T = value_type<Sign, A, B>>
  CULPRIT_INLINE CULPRIT_CONSTEXPR with_exact<T, exact_type> work_out(A a, B b) const {
    if (Bits & may_be_undefined) fail_if<T>(is_undefined(T(plain(a)), T(plain(b)), sign_tag<Sign>()), a, b);
    const T value = native<Sign>::apply(plain(a), plain(b));
    const bool may_wrap = !std::is_signed<T>::value && Sign != '/' && Sign != '%' && !(Bits & exact_is_value);
    const exact_type exact = !may_wrap ? exact_type(value)
                             : Bits & exact_is_signed_value
                                 ? exact_type(typename std::make_signed<T>::type(value))
                                 : wrapping<Sign>(exact_type(exact_of(a)), exact_type(exact_of(b)));
    if (Bits & may_arrive_wrong) fail_if<typename arrival<To, T>::limit>(arrival<To, T>::is_wrong(value, exact), a, b);
    return with_exact<T, exact_type>{value, exact};
  }

private:
  template <class T> static CULPRIT_INLINE constexpr T as(with_exact<T, exact_type> result, T*) { return result.value; }
  template <class Result> static CULPRIT_INLINE constexpr Result as(Result result, Result*) { return result; }

  template <class Limit, class A, class B> CULPRIT_INLINE CULPRIT_CONSTEXPR void fail_if(bool is_bad, A a, B b) const {
    const u32 limit =
        (std::is_signed<Limit>::value ? 0u : limit_is_unsigned) | (sizeof(Limit) == 8 ? limit_has_64_bits : 0u);
    if (!CULPRIT_IS_CONSTANT_EVALUATED && __builtin_expect(is_bad, 0))
      record_integers_and_leave(
          site, Flags | limit | kind_of_integer(exact_of(a)) | kind_of_integer(exact_of(b)) << kind_width,
          u64(exact_of(a)), u64(exact_of(b)));
  }
};

/// `-x` is worked out as `0 - x`.
template <u32 Bits, class Target, u32 Flags, class B>
CULPRIT_INLINE constexpr auto operator-(right_operand<integer_check<Bits, Target, Flags>, B> operand)
    -> decltype(0 - operand) {
  return 0 - operand;
}

/// Stands round the operand of `++` or `--`, and gives it back.
template <char Sign, class Check, class T>
CULPRIT_INLINE CULPRIT_CONSTEXPR if_taken<Check, T, T&> before_step(Check check, T& operand) {
  check.template work_out<Sign, void>(operand, 1);
  return operand;
}
template <char Sign, class Check, class T>
CULPRIT_INLINE constexpr if_taken<Check, T, T&&, false> before_step(Check, T&& operand) {
  return static_cast<T&&>(operand);
}

} // namespace detail
} // namespace culprit
