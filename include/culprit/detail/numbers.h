// What --nan and --inf need to know of each type of number. Only device passes include it.
//
// A product is fused with a sum only if all its uses are sums. So a check never uses a value that may be a product as it is. It
// uses `as_sum(value)`, which adds -0: that changes no bit, and ptxas drops it where there is nothing to fuse.
#pragma once
#pragma GCC system_header

#include "inlining.h"
#include "record.h"

#include <limits>
#include <type_traits>

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace culprit {
namespace detail {

typedef unsigned short u16;

/// Each specialisation has:
///   kind, bits(value)   how it is recorded
///   is_real             it is no integer
///   is_nan(bits)
///   infinite(bits), not_finite(bits)   a bit for each lane of a pair; both bits for any other number
///   as_sum(bits)
///   separate_product(a, b)   the bits of `a * b`, by an instruction that is not merged with the program's own
template <class T, class = void> struct number {
  static constexpr u32 kind = no_number;
  static constexpr bool is_real = false;
};

template <class T>
struct number<T, typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value>::type> {
  typedef decltype(+std::declval<typename std::conditional<std::is_convertible<T, int>::value, T, int>::type>())
      promoted;
  static constexpr u32 kind = !std::is_convertible<T, int>::value || sizeof(T) > 8 ? no_number
                              : sizeof(promoted) == 4      ? promoted(-1) < promoted(1) ? int32_number : uint32_number
                              : promoted(-1) < promoted(1) ? int64_number
                                                           : uint64_number;
  static constexpr bool is_real = false;
  static __device__ CULPRIT_SMALL u64 bits(T value) { return u64(value); }
  static __device__ CULPRIT_SMALL u32 not_finite(u64) { return 0; }
  static __device__ CULPRIT_SMALL u64 as_sum(u64 bits) { return bits; }
};

/// `Lane` is the width of one number, and `Infinity` its bits.
template <u32 Kind, u32 Lane, u64 Infinity, bool IsPair> struct real_number {
  static constexpr u32 kind = Kind;
  static constexpr bool is_real = true;
  static __device__ CULPRIT_SMALL u64 magnitude(u64 bits, u32 lane) {
    return bits >> (IsPair ? lane * Lane % 64 : 0) & ~0ull >> (65 - Lane);
  }
  static __device__ CULPRIT_SMALL bool is_nan(u64 bits) {
    return (magnitude(bits, 0) > Infinity) | (magnitude(bits, 1) > Infinity);
  }
  static __device__ CULPRIT_SMALL u32 infinite(u64 bits) {
    return (magnitude(bits, 0) == Infinity ? 1 : 0) | (magnitude(bits, 1) == Infinity ? 2 : 0);
  }
  static __device__ CULPRIT_SMALL u32 not_finite(u64 bits) {
    return (magnitude(bits, 0) >= Infinity ? 1 : 0) | (magnitude(bits, 1) >= Infinity ? 2 : 0);
  }
  static __device__ CULPRIT_SMALL u64 as_sum(u64 bits) { return bits; }
};

// Clang's -ffast-math takes a number to be no NaN, unless its bits come from assembly. nvcc's --use_fast_math does not.
#if defined(__clang__) && !defined(__NVCC__) && __FINITE_MATH_ONLY__
static __device__ CULPRIT_SMALL u64 hidden(u64 bits) {
  asm("" : "+l"(bits));
  return bits;
}
#define CULPRIT_TEST(by_value, by_bits) (by_bits)
#else
static __device__ CULPRIT_SMALL u64 hidden(u64 bits) { return bits; }
#define CULPRIT_TEST(by_value, by_bits) (by_value)
#endif

static __device__ CULPRIT_SMALL float magnitude_of(float value) { return fabsf(value); }
static __device__ CULPRIT_SMALL double magnitude_of(double value) { return fabs(value); }

/// A 1 that ptxas knows and the compiler does not. nvcc would count assembly as a load, which changes the products that it chooses.
static __device__ CULPRIT_SMALL u64 hidden_one() {
#ifdef __NVCC__
  return u32(warpSize) / 32;
#else
  u64 one;
  asm("mov.u64 %0, 1;" : "=l"(one));
  return one;
#endif
}

#define CULPRIT_BUILT_IN_NUMBER(T, Kind, Lane, Infinity, to_bits, from_bits)                                           \
  template <> struct number<T> : real_number<Kind, Lane, Infinity, false> {                                            \
    static __device__ CULPRIT_SMALL u64 bits(T value) { return hidden(u64(to_bits(value))); }                          \
    static __device__ CULPRIT_SMALL bool is_nan(u64 bits) {                                                            \
      return CULPRIT_TEST(from_bits(bits) != from_bits(bits), real_number::is_nan(bits));                              \
    }                                                                                                                  \
    static __device__ CULPRIT_SMALL u32 infinite(u64 bits) {                                                           \
      return CULPRIT_TEST(magnitude_of(from_bits(bits)) == from_bits(Infinity) ? 3 : 0, real_number::infinite(bits));  \
    }                                                                                                                  \
    static __device__ CULPRIT_SMALL u32 not_finite(u64 bits) {                                                         \
      return CULPRIT_TEST(magnitude_of(from_bits(bits)) < from_bits(Infinity) ? 0 : 3, real_number::not_finite(bits)); \
    }                                                                                                                  \
    static __device__ CULPRIT_SMALL u64 as_sum(u64 value) {                                                            \
      return bits(from_bits(value) + from_bits(hidden_one() << (Lane - 1)));                                           \
    }                                                                                                                  \
    template <class A, class B> static __device__ CULPRIT_SMALL u64 separate_product(A a, B b) {                       \
      return as_sum(bits(from_bits(as_sum(bits(static_cast<T>(a)))) * static_cast<T>(b)));                             \
    }                                                                                                                  \
  };
CULPRIT_BUILT_IN_NUMBER(float, float_number, 32, 0x7f800000, __float_as_uint, __uint_as_float)
CULPRIT_BUILT_IN_NUMBER(double, double_number, 64, 0x7ff0000000000000, __double_as_longlong, __longlong_as_double)
#undef CULPRIT_BUILT_IN_NUMBER
#undef CULPRIT_TEST

/// The bits of `a / b`, by an instruction that is not merged with the program's own.
static __device__ CULPRIT_SMALL u64 separate_quotient(float a, float b) {
  typedef number<float> real;
  return real::as_sum(real::bits(__uint_as_float(real::as_sum(real::bits(a))) / b));
}

/// One of the toolkit's structs. Its conversions may be turned off, and its header may not have been included yet.
template <class Bits, u32 Kind, u32 Lane, u64 Infinity>
struct packed_number : real_number<Kind, Lane, Infinity, 8 * sizeof(Bits) != Lane> {
  template <class T> static __device__ CULPRIT_SMALL u64 bits(T value) {
    Bits copy;
    memcpy(&copy, &value, sizeof copy);
    return copy;
  }
  template <class A, class B> static __device__ CULPRIT_SMALL u64 separate_product(A a, B b) { return bits(a * b); }
};
template <> struct number<float2> : packed_number<u64, float_pair, 32, 0x7f800000> {};

#define CULPRIT_FUSED_NUMBER(T, Bits, Kind, Infinity, type, constraint)                                                \
  template <> struct number<T> : packed_number<Bits, Kind, 16, Infinity> {                                             \
    using packed_number<Bits, Kind, 16, Infinity>::separate_product;                                                   \
    static __device__ CULPRIT_SMALL u64 as_sum(u64 value) {                                                            \
      Bits sum;                                                                                                        \
      asm("add." type " %0, %1, %2;" : "=" constraint(sum) : constraint(Bits(value)), constraint(Bits(0x80008000)));   \
      return sum;                                                                                                      \
    }                                                                                                                  \
    template <class Same> static __device__ CULPRIT_SMALL u64 separate_product(Same a, Same b) {                       \
      Bits product;                                                                                                    \
      asm("mul.rn." type " %0, %1, %2;"                                                                                \
          : "=" constraint(product)                                                                                    \
          : constraint(Bits(bits(a))), constraint(Bits(bits(b))));                                                     \
      return product;                                                                                                  \
    }                                                                                                                  \
  };
CULPRIT_FUSED_NUMBER(__half, u16, half_number, 0x7c00, "f16", "h")
CULPRIT_FUSED_NUMBER(__half2, u32, half_pair, 0x7c00, "f16x2", "r")
#if __CUDA_ARCH__ >= 900
CULPRIT_FUSED_NUMBER(__nv_bfloat16, u16, bfloat_number, 0x7f80, "bf16", "h")
CULPRIT_FUSED_NUMBER(__nv_bfloat162, u32, bfloat_pair, 0x7f80, "bf16x2", "r")
#else
template <> struct number<__nv_bfloat16> : packed_number<u16, bfloat_number, 16, 0x7f80> {};
template <> struct number<__nv_bfloat162> : packed_number<u32, bfloat_pair, 16, 0x7f80> {};
#endif
#undef CULPRIT_FUSED_NUMBER

/// PyTorch's Half and BFloat16, which compute in `float`. They are known by their shape, since their namespace has changed before.
template <class T>
struct number<T, typename std::enable_if<sizeof(typename T::from_bits_t) && sizeof(T) == 2>::type>
    : real_number<std::numeric_limits<T>::max_exponent == 16 ? widened_half : widened_bfloat, 32, 0x7f800000, false> {
  static __device__ CULPRIT_SMALL u64 bits(T value) { return __float_as_uint(static_cast<float>(value)); }
  template <class A, class B> static __device__ CULPRIT_SMALL u64 separate_product(A a, B b) { return bits(a * b); }
};

template <class T> struct is_number : std::integral_constant<bool, number<T>::kind != no_number> {};

/// Whether a number of a built-in type becomes an infinity as a T. The conversions of the toolkit's structs may be turned off.
template <class T> struct conversion_to {
  template <class From> static __device__ CULPRIT_SMALL bool is_infinite(From value) {
    return number<T>::infinite(number<T>::bits(static_cast<T>(value)));
  }
};
/// `Limit` has the bits of the least `float` that is rounded to an infinity.
template <u32 Limit> struct conversion_up_to {
  template <class From> static __device__ CULPRIT_SMALL bool is_infinite(From value) {
    typedef typename std::conditional<std::is_same<From, double>::value, double, float>::type real;
    return (real(value) >= real(__uint_as_float(Limit))) | (real(value) <= -real(__uint_as_float(Limit)));
  }
};
template <> struct conversion_to<__half> : conversion_up_to<0x477ff000> {};
template <> struct conversion_to<__nv_bfloat16> : conversion_up_to<0x7f7f8000> {};

} // namespace detail
} // namespace culprit
