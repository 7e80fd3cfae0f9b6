// Rounding other than to nearest, and half precision.
#include "runtime/sim/abi.h"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>

namespace culprit::sim {
namespace {

/// `compute` reads its inputs through volatiles, which keeps the compiler from moving it out of the mode.
template <class T, class F> T in_mode(rounding mode, F compute) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[static_cast<int>(mode)]);
  const volatile T result = static_cast<T>(compute());
  std::fesetround(FE_TONEAREST);
  return result;
}

template <class T> T apply(rounded_op op, rounding mode, T first, T second, T third) {
  const volatile T a = first, b = second, c = third;
  return in_mode<T>(mode, [&]() -> T {
    switch (op) {
    case rounded_op::add: return a + b;
    case rounded_op::sub: return a - b;
    case rounded_op::mul: return a * b;
    case rounded_op::fma: return std::fma(a, b, c);
    case rounded_op::div: return a / b;
    case rounded_op::rcp: return 1 / a;
    case rounded_op::sqrt: break;
    }
    return std::sqrt(a);
  });
}

template <class T> T narrow(long double value, rounding mode) {
  const volatile long double source = value;
  return in_mode<T>(mode, [&] { return source; });
}

constexpr int half_fraction_bits = 10, half_least_exponent = -14;
constexpr u16 half_sign = 0x8000, half_infinity = 0x7c00, half_nan = 0x7fff;

} // namespace

f32 rounded(rounded_op op, rounding mode, f32 a, f32 b, f32 c) { return apply(op, mode, a, b, c); }
f64 rounded(rounded_op op, rounding mode, f64 a, f64 b, f64 c) { return apply(op, mode, a, b, c); }
f32 round_to_f32(long double value, rounding mode) { return narrow<f32>(value, mode); }
f64 round_to_f64(long double value, rounding mode) { return narrow<f64>(value, mode); }

u16 round_to_f16(f64 value, rounding mode) {
  if (std::isnan(value)) return half_nan;
  const u16 sign = std::signbit(value) ? half_sign : 0;
  if (std::isinf(value)) return sign | half_infinity;
  const bool outwards = mode == (sign ? rounding::rm : rounding::rp), nearest = mode == rounding::rn;
  const int exponent = std::max(std::ilogb(value), half_least_exponent);
  const f64 steps = std::ldexp(std::fabs(value), half_fraction_bits - exponent);
  const f64 whole = nearest ? std::rint(steps) : outwards ? std::ceil(steps) : std::floor(steps);
  // The leading one of `whole` carries into the exponent's field.
  const int magnitude = ((exponent - half_least_exponent) << half_fraction_bits) + static_cast<int>(whole);
  return sign | std::min(magnitude, nearest || outwards ? half_infinity : half_infinity - 1);
}

f64 from_f16(u16 bits) {
  using limits = std::numeric_limits<f64>;
  const int field = (bits & half_infinity) >> half_fraction_bits, one = 1 << half_fraction_bits, fraction = bits % one;
  const f64 magnitude = (bits & half_infinity) == half_infinity ? (fraction ? limits::quiet_NaN() : limits::infinity())
                        : field == 0 ? std::ldexp(fraction, half_least_exponent - half_fraction_bits)
                                     : std::ldexp(one + fraction, field - 1 + half_least_exponent - half_fraction_bits);
  return bits & half_sign ? -magnitude : magnitude;
}

} // namespace culprit::sim
