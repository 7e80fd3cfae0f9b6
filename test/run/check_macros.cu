// CULPRIT_ASSERT and CULPRIT_FAIL, which NDEBUG leaves on.
// RUN: %scenarios -DNDEBUG %s -o %t
// RUN: %t
// RUN: not --crash %t on_the_host 2>&1 | %expect HOST
#include "scenario.h"

#include <cassert>

__global__ void formats(int which, int n, double x, const char* text) {
  if (which == 0) CULPRIT_ASSERT(n < 0);
  if (which == 1) CULPRIT_ASSERT(n < 0, "100%% plain");
  if (which == 2) CULPRIT_ASSERT(n < 0, "[%5d|%-4u|%#x|%c|%lld]", n, 3U, 255, 'q', -(1LL << 40));
  if (which == 3) CULPRIT_FAIL("%.2f %g %e", x, 0.5F, 1e10);
  if (which == 4) CULPRIT_FAIL("%s, %s, %.3s", "literal", text, n > 0 ? "positive" : "negative");
  if (which == 5) CULPRIT_FAIL("%*d %zu %p", 4, n, sizeof x, reinterpret_cast<void*>(0x10));
  if (which == 6) CULPRIT_FAIL("%d %d %d %d %d %d %d %d %d %d %d %d", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, n);
  if (which == 7) CULPRIT_FAIL("%s", text);
}

culprit::failure_report format(int which, const std::string& text = "from memory") {
  char* copy = managed<char>(text.size() + 1);
  text.copy(copy, text.size());
  const auto report = RAISED(assertion_error, formats<<<1, 1>>>(which, 42, 3.14159, copy));
  EXPECT_AT(report, "which == " + text_of(which));
  return report;
}

SCENARIO(no_format) { EXPECT_EQ(format(0).values, "n=42"); }
SCENARIO(no_arguments) { EXPECT_HAS(format(1).message, "n < 0: 100% plain\n"); }
SCENARIO(integers) { EXPECT_HAS(format(2).message, "[   42|3   |0xff|q|-1099511627776]"); }
SCENARIO(reals) { EXPECT_HAS(format(3).message, "3.14 0.5 1.000000e+10"); }
SCENARIO(strings) { EXPECT_HAS(format(4).message, "literal, from memory, pos\n"); }
SCENARIO(widths_sizes_and_pointers) { EXPECT_HAS(format(5).message, "  42 8 0x10"); }
SCENARIO(many_arguments) { EXPECT_HAS(format(6).message, "1 2 3 4 5 6 7 8 9 10 11 42"); }
SCENARIO(a_long_string_is_cut_short) { EXPECT_HAS(format(7, std::string(5000, 'z')).message, std::string(100, 'z')); }

__global__ void counts(int* calls, int limit) {
  assert(++calls[2] < 0);
  CULPRIT_ASSERT(++calls[0] < limit, "%d", ++calls[1]);
}

SCENARIO(arguments_are_evaluated_only_on_failure) {
  int* calls = managed<int>(3);
  counts<<<1, 1>>>(calls, 9);
  RAISED(assertion_error, counts<<<1, 1>>>(calls, 0));
  EXPECT(calls[0] == 2 && calls[1] == 1 && calls[2] == 0);
}

__host__ __device__ int sign(int n) {
  if (n != 0) return n > 0 ? 1 : -1;
  // HOST: 0 has no sign
  // HOST: check_macros.cu:[[#@LINE+1]]: {{.*}}Assertion
  CULPRIT_FAIL("%d has no sign", n);
}
__global__ void takes_sign(int* n) { *n = sign(*n); }

SCENARIO(on_the_device) {
  EXPECT_HAS(RAISED(assertion_error, takes_sign<<<1, 1>>>(on_device<int>())).message, "0 has no sign");
}
NAMED_SCENARIO(on_the_host) { sign(0); }
