#include "runtime/report/numbers.h"

#include "runtime/report/values.h"

#include <bit>
#include <cmath>

namespace culprit::runtime {
namespace {

using namespace detail;

double from_float(u64 bits) { return std::bit_cast<float>(static_cast<u32>(bits)); }
double from_bfloat(u64 bits) { return from_float(bits << 16); }

double from_half(u64 bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31), fraction = static_cast<int>(bits & 1023);
  const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(1024 + fraction, exponent - 25);
  return bits & 0x8000 ? -magnitude : magnitude;
}

/// The least magnitude that is rounded to an infinity.
double too_large_for(u32 kind) {
  if (kind == half_number || kind == widened_half || kind == half_pair) return 65520;
  if (kind == bfloat_number || kind == widened_bfloat || kind == bfloat_pair) return 0x1.ffp127;
  return kind == double_number ? INFINITY : 0x1.ffffffp127;
}

std::string lane_text(u32 kind, double value) {
  // A NaN's sign means nothing, and differs between a GPU and the simulator.
  if (std::isnan(value)) return "nan";
  return kind == double_number ? value_text(real_value, std::bit_cast<u64>(value), "")
                               : value_text(float_value, std::bit_cast<u32>(static_cast<float>(value)), "");
}

} // namespace

std::string recorded_number::text() const {
  if (!is_real())
    return value_text(kind == int32_number || kind == int64_number ? signed_value : unsigned_value, bits, "");
  return is_pair() ? "(" + lane_text(kind, lanes[0]) + ", " + lane_text(kind, lanes[1]) + ")"
                   : lane_text(kind, lanes[0]);
}

recorded_number read_number(u32 kind, u64 bits) {
  const auto single = [&](double value) { return recorded_number{kind, {value, value}, bits}; };
  if (kind == int32_number) bits = static_cast<u64>(static_cast<int>(bits));
  if (kind == uint32_number) bits = static_cast<u32>(bits);
  switch (kind) {
  case int32_number:
  case int64_number: return single(static_cast<double>(static_cast<i64>(bits)));
  case uint32_number:
  case uint64_number: return single(static_cast<double>(bits));
  case float_number:
  case widened_half:
  case widened_bfloat: return single(from_float(bits));
  case double_number: return single(std::bit_cast<double>(bits));
  case half_number: return single(from_half(bits));
  case bfloat_number: return single(from_bfloat(bits));
  case half_pair: return {kind, {from_half(bits), from_half(bits >> 16)}};
  case bfloat_pair: return {kind, {from_bfloat(bits), from_bfloat(bits >> 16)}};
  case float_pair: return {kind, {from_float(bits), from_float(bits >> 32)}};
  default: return {};
  }
}

recorded_number multiply(const recorded_number& a, const recorded_number& b) {
  if (a.kind == no_number || b.kind == no_number || (!a.is_real() && !b.is_real())) return {};
  const auto either_is = [&](u32 kind) { return a.kind == kind || b.kind == kind; };
  recorded_number product;
  product.kind = either_is(double_number)  ? double_number
                 : either_is(float_number) ? u32{float_number}
                                           : std::max(a.kind, b.kind);
  for (size_t lane = 0; lane < product.lanes.size(); ++lane) {
    const double exact = a.lanes[lane] * b.lanes[lane];
    product.lanes[lane] = std::abs(exact) >= too_large_for(product.kind) ? std::copysign(INFINITY, exact) : exact;
  }
  return product;
}

const char* type_name(u32 kind) {
  switch (kind) {
  case float_number:
  case float_pair: return "float";
  case double_number: return "double";
  case half_number:
  case half_pair: return "__half";
  case bfloat_number:
  case bfloat_pair: return "__nv_bfloat16";
  case widened_half: return "Half";
  case widened_bfloat: return "BFloat16";
  default: return "";
  }
}

} // namespace culprit::runtime
