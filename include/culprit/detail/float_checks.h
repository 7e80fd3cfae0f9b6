// The tests of --nan and --inf. Only device passes include it.
//
// A branch between a product and its sum would keep ptxas from fusing them. So an operation only notes what it sees, in a variable
// that the tool declares at the start of the function. The operations that share a variable are a *batch*, and the last of them
// runs the tests of all. A batch has one or more *groups*, each with one test and one record. A NaN spreads, so under --nan only
// the last result of a group is looked at. The record has all the group's operands, from which the host finds the first that failed.
//
//   a * b + c   a * with_check(step_1, b) + with_check(step_2, c)
//   sqrtf(x)    step.result(sqrtf(step.argument<0>(x)))
//   a / b       step.result(step.argument<0>(a) / step.argument<1>(b))
//   h = x       h = step.converted<__half>(x)
#pragma once
#pragma GCC system_header

#include "hidden_branch.h"
#include "numbers.h"
#include "operators.h"
#include "recorder.h"

namespace culprit {
namespace detail {

struct number_group {
  /// That of its last operation, and the key of its rows of operation_info.
  u64 site;
  u32 key;
  bool is_bad;
  /// What the record's flags say of the last result: its number_kind, and perhaps gave_nan.
  u32 result;
  /// The number_kind of the operand that starts at each word.
  u8 kinds[group_words];
  u32 words[group_words];
};

/// What one operation leaves for those after it.
struct noted_operation {
  /// For each operand, as number::not_finite() gives it.
  u8 not_finite[most_operands];
  /// The result, if it is a product or a quotient that has been worked out a second time.
  u64 product;
  /// Under is_divided_twice: the dividend and the divisor, if they are of built-in types.
  float terms[2];
  bool has_term[2];
};

/// The launcher defines this where nvcc divides a `float` by multiplying it with a reciprocal.
#ifdef CULPRIT_FAST_DIVISION
constexpr bool divides_by_multiplying = true;
#else
constexpr bool divides_by_multiplying = false;
#endif

template <u32 Groups, u32 Operations> struct number_batch {
  number_group groups[Groups];
  noted_operation operations[Operations];
};

CULPRIT_NAMED void culprit_record_numbers(u64 site, u32 flags, u32 key, u32 kinds, u32 w0, u32 w1, u32 w2, u32 w3,
                                          u32 w4, u32 w5, u32 w6, u32 w7) {
  const u32 words[group_words] = {w0, w1, w2, w3, w4, w5, w6, w7};
  record_failure(site, flags | u32(sizeof words) << payload_shift, key, kinds, words);
}

// hidden_branch.h says what these two are for.
static __device__ __noinline__ void declare_record_numbers(u64 site) {
  culprit_record_numbers(site, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}
static __device__ __attribute__((used)) void (*first_number_function)(u64) = declare_record_numbers;

template <u32 Flags> __device__ CULPRIT_SMALL void test_group(number_group& group) {
  const u8* const kind = group.kinds;
  const u32* const word = group.words;
  const u32 kinds = kind[0] | kind[1] << 4 | kind[2] << 8 | kind[3] << 12 | kind[4] << 16 | kind[5] << 20 |
                    kind[6] << 24 | u32(kind[7]) << 28;
  asm volatile(
      CULPRIT_UNLESS_PASSED
      "call culprit_record_numbers, (%1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12);\n\t" CULPRIT_THEN_LEAVE
      :
      : "r"(u32(group.is_bad)), "l"(group.site), "r"(Flags | group.result), "r"(group.key), "r"(kinds), "r"(word[0]),
        "r"(word[1]), "r"(word[2]), "r"(word[3]), "r"(word[4]), "r"(word[5]), "r"(word[6]), "r"(word[7]));
  group.is_bad = false;
}

template <u32 Count> struct groups_to_test {};
template <u32 Flags> __device__ CULPRIT_SMALL void test_groups(number_group*, groups_to_test<0>) {}
template <u32 Flags, u32 Count> __device__ CULPRIT_SMALL void test_groups(number_group* first, groups_to_test<Count>) {
  test_group<Flags>(*first);
  test_groups<Flags>(first + 1, groups_to_test<Count - 1>());
}

/// Where an operand is recorded: `Words` words of its group, from `Word` on. `Product` is the index in the batch of the product
/// or quotient that the operand is, or -1. If it has no words, that product is untouched.
/// `MayFuse` says that it may be some other product, which this operation adds or subtracts.
template <u32 Word, u32 Words, int Product, bool MayFuse> struct operand_place {};

/// One operation. `Bits` are float_bits. `Index` and `Group` count within its batch, of which it tests `Tests` groups.
template <u32 Bits, u32 Index, u32 Group, u32 Tests, u32 Flags> struct float_step {
  number_group* groups;
  noted_operation* operations;

  CULPRIT_INLINE constexpr float_step(number_group* groups, noted_operation* operations)
      : groups(groups), operations(operations) {}
  /// It is not the default, so that nvcc passes a step in memory. Only then does it put the batch in registers before it orders the
  /// operands of sums, and the batch's stores would change that order.
  CULPRIT_INLINE constexpr float_step(const float_step& other) : groups(other.groups), operations(other.operations) {}

  template <class T> using takes = is_number<T>;

  /// Gives `value` back.
  template <u32 Which, class Place, class T>
  CULPRIT_INLINE CULPRIT_CONSTEXPR if_taken<float_step, T, T> argument(T value) const {
    if (!CULPRIT_IS_CONSTANT_EVALUATED) note_operand<Which>(value, Place());
    return value;
  }
  template <u32 Which, class Place, class T>
  CULPRIT_INLINE constexpr if_taken<float_step, T, T&&, false> argument(T&& value) const {
    return static_cast<T&&>(value);
  }

  template <class T> CULPRIT_INLINE CULPRIT_CONSTEXPR if_taken<float_step, T, T> result(T value) const {
    if (!CULPRIT_IS_CONSTANT_EVALUATED) finish(value, is_real<T>());
    return value;
  }

  /// A division may give a class. It is returned by value, since the caller may keep it beyond the statement.
  template <class T> CULPRIT_INLINE constexpr if_taken<float_step, T, T, false> result(T&& value) const {
    return static_cast<T&&>(value);
  }

  template <class Target, class Place, class T>
  CULPRIT_INLINE CULPRIT_CONSTEXPR if_taken<float_step, T, T> converted(T value) const {
    typedef typename std::decay<Target>::type To;
    constexpr bool may_overflow = is_real<To>::value && !std::is_same<To, T>::value &&
                                  !std::is_same<To, double>::value && std::is_arithmetic<T>::value;
    if (!CULPRIT_IS_CONSTANT_EVALUATED) {
      note_conversion<To>(value, Place(), std::integral_constant<bool, may_overflow>());
      test();
    }
    return value;
  }
  template <class Target, class Place, class T>
  CULPRIT_INLINE constexpr if_taken<float_step, T, T&&, false> converted(T&& value) const {
    return static_cast<T&&>(value);
  }

  template <class T> using is_real = std::integral_constant<bool, number<T>::is_real>;

  template <u32 Which, class T, u32 Word, u32 Words, int Product, bool MayFuse>
  CULPRIT_INLINE void note_operand(T value, operand_place<Word, Words, Product, MayFuse>) const {
    const noted_operation& product = operations[Product < 0 ? 0 : Product];
    u8& not_finite = operations[Index].not_finite[Which];
    if (Words == 0) {
      if (Bits & tests_infinity) not_finite = product.not_finite[0] | product.not_finite[1];
      return;
    }
    note_term<Which>(value, std::integral_constant<bool, divides_twice && std::is_arithmetic<T>::value>());
    const u64 own = number<T>::bits(value);
    const u64 bits = Product >= 0 && is_real<T>::value ? product.product : MayFuse ? number<T>::as_sum(own) : own;
    if (Bits & tests_infinity) not_finite = u8(number<T>::not_finite(bits));
    // nvcc may instantiate a template with a wider type than the tool has seen.
    groups[Group].kinds[Word] = u8(sizeof(T) > 4 * Words ? u32(no_number) : number<T>::kind);
    groups[Group].words[Word] = u32(bits);
    if (Words == 2) groups[Group].words[Word + Words / 2] = u32(bits >> 32);
  }

  template <class T> CULPRIT_INLINE void note_result(u64 bits) const {
    const u8* const operands = operations[Index].not_finite;
    const bool is_nan = Bits & tests_nan && number<T>::is_nan(bits);
    // Under --nan alone it is a constant, since it is recorded only if it is true.
    groups[Group].result = number<T>::kind | (is_nan || !(Bits & tests_infinity) ? u32(gave_nan) : 0);
    groups[Group].is_bad |= is_nan;
    if (Bits & tests_infinity)
      groups[Group].is_bad |=
          (number<T>::infinite(bits) & ~(operands[0] | operands[1] | operands[2] | operands[3])) != 0;
  }

  template <class T> CULPRIT_INLINE void note_product(u64 bits) const {
    operations[Index].product = bits;
    note_result<T>(bits);
  }

  template <class T> CULPRIT_INLINE void finish(T, std::false_type) const { test(); }
  template <class T> CULPRIT_INLINE void finish(T value, std::true_type) const {
    if (Bits & (is_worked_out_twice | is_divided_twice)) operations[Index].product = result_bits(value);
    if (!(Bits & is_untouched) && Bits & (tests_nan | tests_infinity)) note_result<T>(result_bits(value));
    test();
  }

  CULPRIT_INLINE void test() const { test_groups<Flags>(groups, groups_to_test<Tests>()); }

private:
  static constexpr bool divides_twice = divides_by_multiplying && Bits & is_divided_twice;

  template <u32 Which, class T> CULPRIT_INLINE void note_term(T, std::false_type) const {}
  template <u32 Which, class T> CULPRIT_INLINE void note_term(T value, std::true_type) const {
    operations[Index].terms[Which] = static_cast<float>(value);
    operations[Index].has_term[Which] = !std::is_same<T, double>::value;
  }

  template <class T> CULPRIT_INLINE u64 result_bits(T value) const {
    const noted_operation& own = operations[Index];
    if (divides_twice && std::is_same<T, float>::value && own.has_term[0] && own.has_term[1])
      return separate_quotient(own.terms[0], own.terms[1]);
    return Bits & is_sum ? number<T>::bits(value) : number<T>::as_sum(number<T>::bits(value));
  }

  template <class To, class T, class Place> CULPRIT_INLINE void note_conversion(T, Place, std::false_type) const {}
  template <class To, class T, class Place> CULPRIT_INLINE void note_conversion(T value, Place, std::true_type) const {
    note_operand<0>(value, Place());
    groups[Group].result = number<To>::kind;
    groups[Group].is_bad |= conversion_to<To>::is_infinite(value) & !operations[Index].not_finite[0];
  }
};

/// A step that is written with an operator.
template <class Step, u32 Bits, class Left, class Right> struct float_check {
  Step step;

  template <class T> using takes = is_number<T>;

  /// `b` may be a delayed product, or may have the check of --overflow too.
  template <char Sign, class A, class B,
            class T = decltype(native<Sign>::apply(std::declval<A>(), std::declval<plain_t<B>>()))>
  CULPRIT_INLINE CULPRIT_CONSTEXPR T apply(A a, B b) const {
    return apply_to<Sign, T>(a, b, applies<A, T>());
  }
  template <char Sign, class A, class B>
  CULPRIT_INLINE CULPRIT_CONSTEXPR auto assign(A& target, B b) const
      -> decltype(native<Sign>::assign(target, plain(b))) {
    typedef typename std::remove_cv<A>::type Value;
    return assign_to<Sign, decltype(native<Sign>::assign(target, plain(b))), Value>(target, b, applies<Value, Value>());
  }

private:
  template <class A, class T> using applies = std::integral_constant<bool, is_number<A>::value && number<T>::is_real>;
  typedef std::integral_constant<bool, (Bits & is_worked_out_twice) != 0> is_twice;

  template <char Sign, class T, class A, class B>
  CULPRIT_INLINE CULPRIT_CONSTEXPR T apply_to(A a, B b, std::false_type) const {
    if (!CULPRIT_IS_CONSTANT_EVALUATED) step.test();
    return native<Sign>::apply(a, b);
  }
  template <char Sign, class T, class A, class B>
  CULPRIT_INLINE CULPRIT_CONSTEXPR T apply_to(A a, B b, std::true_type) const {
    const plain_t<B> right = plain(b);
    if (!CULPRIT_IS_CONSTANT_EVALUATED) before<T>(a, right, is_twice());
    const T value = native<Sign>::apply(a, right);
    if (!CULPRIT_IS_CONSTANT_EVALUATED && !is_twice::value) step.finish(value, std::true_type());
    return value;
  }

  template <char Sign, class Result, class Value, class A, class B>
  CULPRIT_INLINE CULPRIT_CONSTEXPR Result assign_to(A& target, B b, std::false_type) const {
    if (!CULPRIT_IS_CONSTANT_EVALUATED) step.test();
    return native<Sign>::assign(target, b);
  }
  template <char Sign, class Result, class Value, class A, class B>
  CULPRIT_INLINE CULPRIT_CONSTEXPR Result assign_to(A& target, B b, std::true_type) const {
    // A product of other types is narrowed before it is stored, so it cannot be fused.
    typedef std::integral_constant<bool, is_twice::value && is_product_of<Value, plain_t<B>>::value> twice;
    const plain_t<B> right = plain(b);
    Value value = target;
    if (!CULPRIT_IS_CONSTANT_EVALUATED) before<Value>(value, right, twice());
    native<Sign>::assign(value, right);
    if (!CULPRIT_IS_CONSTANT_EVALUATED && !twice::value) step.finish(value, std::true_type());
    target = value;
    return static_cast<Result>(target);
  }

  template <class Value, class B>
  using is_product_of =
      std::integral_constant<bool, std::is_same<Value, B>::value || std::is_same<Value, double>::value ||
                                       (std::is_same<Value, float>::value && std::is_integral<B>::value)>;

  template <class T, class A, class B> CULPRIT_INLINE void before(A a, B b, std::false_type) const {
    step.template note_operand<0>(a, Left());
    step.template note_operand<1>(b, Right());
  }
  /// The product itself comes after the tests, and has no other uses than the program's. So a caller can still fuse it.
  template <class T, class A, class B> CULPRIT_INLINE void before(A a, B b, std::true_type) const {
    before<T>(a, b, std::false_type());
    step.template note_product<T>(number<T>::separate_product(a, b));
    step.test();
  }
};

} // namespace detail
} // namespace culprit
