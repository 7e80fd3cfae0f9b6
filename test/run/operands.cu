// The values of a comparison's operands, and that showing them changes nothing.
// RUN: %scenarios %s -o %t
// RUN: %t
#include "scenario.h"

#include <cassert>
#include <climits>
#include <cmath>

template <class T> __global__ void differ(T a, T b) { assert(a != b); }

template <class T> std::string shown(T value) {
  return RAISED(assertion_error, differ<<<1, 1>>>(value, value)).values.at(0).second;
}

SCENARIO(integers) {
  EXPECT_EQ(shown<signed char>(-128), "-128");
  EXPECT_EQ(shown<unsigned short>(65535), "65535");
  EXPECT_EQ(shown(UINT_MAX), "4294967295");
  EXPECT_EQ(shown(LLONG_MIN), "-9223372036854775808");
  EXPECT_EQ(shown(ULLONG_MAX), "18446744073709551615");
  EXPECT_EQ(shown(true), "true");
}

__global__ void ordered(float a, double b) { assert(a < b); }

SCENARIO(reals) {
  EXPECT_EQ(shown(0.1F), "0.1");
  EXPECT_EQ(shown(1e-300), "1e-300");
  EXPECT_EQ(RAISED(assertion_error, ordered<<<1, 1>>>(NAN, -HUGE_VAL)).values, "a=nan, b=-inf");
}

SCENARIO(pointers) { EXPECT_EQ(shown(reinterpret_cast<int*>(0xabc0)), "0xabc0"); }

enum class phase : signed char { unset = -1, solid, liquid };
enum colour { red, green };
__global__ void is_solid(phase state) { assert(state == phase::solid); }
__global__ void same_colour(colour a, colour b) { assert(a == b); }

SCENARIO(enums) {
  EXPECT_HAS(text_of(RAISED(assertion_error, is_solid<<<1, 1>>>(phase::unset)).values), "unset");
  EXPECT_HAS(text_of(RAISED(assertion_error, is_solid<<<1, 1>>>(phase(9))).values), "state=9");
  EXPECT_EQ(RAISED(assertion_error, same_colour<<<1, 1>>>(red, green)).values, "a=red, b=green");
}

SCENARIO(an_enum_in_a_template_is_never_given_another_types_name) {
  EXPECT(shown(green) == "green" || shown(green) == "1");
  EXPECT_EQ(shown(1), "1");
}

struct packed {
  int low : 3;
  unsigned high : 5;
};
struct version {
  int major;
  __device__ bool operator<(const version& other) const { return major > other.major; }
};
struct limits {
  static constexpr int never_defined = 4;
};

__global__ void forms(int which, int n, packed bits, const int* none, volatile int* cell) {
  if (which == 0) assert(bits.low > bits.high);
  if (which == 1) assert(none != NULL);
  if (which == 2) assert(none != 0);
  if (which == 3) assert(none && *none > n);
  if (which == 4) assert(version{1} < version{n});
  if (which == 5) assert((n + 1 <= limits::never_defined));
  if (which == 6) assert(*cell == n);
  if (which == 7) assert(-1 > n);
  if (which == 8) assert((n & 3) == (n >> 1 < 2 ? 0 : 2));
  if (which == 9) assert(n < 3 && "n is small");
}

std::string values_of_form(int which) {
  return text_of(RAISED(assertion_error, forms<<<1, 1>>>(which, 7, {-2, 30}, nullptr, on_device<int>())).values);
}

SCENARIO(bit_fields) { EXPECT_EQ(values_of_form(0), "bits.low=-2, bits.high=30"); }
SCENARIO(null_literals) { EXPECT_EQ(values_of_form(1) + values_of_form(2), "none=0x0none=0x0"); }
SCENARIO(short_circuits) { EXPECT_EQ(values_of_form(3), ""); }
SCENARIO(overloaded_operators) { EXPECT_EQ(values_of_form(4), ""); }
SCENARIO(constants_without_storage) { EXPECT_EQ(values_of_form(5), "n + 1=8, limits::never_defined=4"); }
SCENARIO(volatile_operands) { EXPECT_EQ(values_of_form(6), "*cell=0, n=7"); }
SCENARIO(negative_literals) { EXPECT_EQ(values_of_form(7), "n=7"); }
SCENARIO(nested_comparisons) { EXPECT_HAS(values_of_form(8), "n >> 1 < 2 ? 0 : 2=2"); }
SCENARIO(messages_after_the_comparison) { EXPECT_EQ(values_of_form(9), "n=7"); }

__global__ void mixed_signs(int a, unsigned b) { assert(a < b); }

SCENARIO(the_usual_conversions_still_apply) {
  EXPECT_EQ(RAISED(assertion_error, mixed_signs<<<1, 1>>>(-1, 5)).values, "a=-1, b=5");
}

__global__ void counts(int* calls, int limit) { assert(++calls[0] + calls[1]++ < limit); }

SCENARIO(operands_are_evaluated_once) {
  int* calls = managed<int>(2);
  counts<<<1, 1>>>(calls, 9);
  EXPECT_EQ(RAISED(assertion_error, counts<<<1, 1>>>(calls, 0)).values.at(0).second, "3");
  EXPECT(calls[0] == 2 && calls[1] == 2);
}
