// A compound condition: the part that was false, the operands that decided it, and that showing them changes nothing.
// RUN: %scenarios -std=c++17 %s -o %t
// RUN: %t
// RUN: %culprit --bounds --callers --strict %target -I%S/Inputs -std=c++17 %s -o %t.all
// RUN: %t.all
// RUN: not --crash %t on_the_host 2>&1 | %check
#include "scenario.h"

#include <cassert>

#define ASSERTED(...) RAISED(assertion_error, __VA_ARGS__)
#define EXPECT_TERMS(launch, part, operands)                                                                           \
  do {                                                                                                                 \
    const culprit::failure_report report = launch;                                                                     \
    EXPECT_EQ(report.failed, part);                                                                                    \
    EXPECT_EQ(report.values, operands);                                                                                \
  } while (0)

__global__ void in_range(int i, int n) { assert(i >= 0 && i < n); }
__global__ void with_reason(int i, int n) { assert(i < n && "too far"); }
__global__ void either(int i, int n, int mode) { assert(mode == 0 || i < n); }
__global__ void outside(int i, int n) { assert(!(i < 0 || i >= n)); }
__global__ void nested(int a, int b, int c, int d) { assert((a > 0 || b > 0 || c > 0) && d > 0); }
__global__ void optional(const int* p, bool is_off) { assert(is_off || (p && *p == 7)); }

SCENARIO(all_must_hold) {
  EXPECT_TERMS(ASSERTED(in_range<<<1, 1>>>(-1, 4)), "i >= 0", "i=-1");
  EXPECT_TERMS(ASSERTED(in_range<<<1, 1>>>(9, 4)), "i < n", "i=9, n=4");
  EXPECT_HAS(culprit::last_report().message, "\n  failed: i < n\n");
  EXPECT_TERMS(ASSERTED(with_reason<<<1, 1>>>(9, 4)), "i < n", "i=9, n=4");
  EXPECT_TERMS(ASSERTED(outside<<<1, 1>>>(9, 4)), "!(i >= n)", "i=9, n=4");
}

SCENARIO(one_must_hold) {
  EXPECT_TERMS(ASSERTED(either<<<1, 1>>>(9, 4, 1)), "", "mode=1, i=9, n=4");
  EXPECT_TERMS(ASSERTED(optional<<<1, 1>>>(nullptr, false)), "is_off || p", "");
  EXPECT_TERMS(ASSERTED(optional<<<1, 1>>>(on_device<int>(), false)), "is_off || *p == 7", "*p=0");
}

SCENARIO(a_part_that_held_is_left_out) {
  EXPECT_TERMS(ASSERTED(nested<<<1, 1>>>(-1, -2, 3, -4)), "d > 0", "d=-4");
  EXPECT_TERMS(ASSERTED(nested<<<1, 1>>>(-1, -2, -3, 4)), "a > 0 || b > 0 || c > 0", "a=-1, b=-2, c=-3");
}

__global__ void counts(int* calls, int limit) { assert(++*calls > 0 && (++*calls > limit || ++*calls > limit)); }

SCENARIO(each_term_is_evaluated_once_or_not_at_all) {
  int* calls = managed<int>();
  counts<<<1, 1>>>(calls, 0);
  culprit::check();
  EXPECT_EQ(*calls, 2);
  ASSERTED(counts<<<1, 1>>>(calls, 99));
  EXPECT_EQ(*calls, 5);
}

enum class side : signed char { left = -1, right };
__device__ int twice(int x) { return 2 * x; }
__global__ void of_each_type(side where, double x, const volatile int* p, short n) {
  int (*const f)(int) = n < 0 ? nullptr : twice;
  assert(where == side::right || x > 1 || p == nullptr || n > 0 || f != nullptr);
}
__global__ void steps(int i, int n) { assert(i < n || (i -= 8) > n || i > 3); }

SCENARIO(operands) {
  EXPECT_TERMS(ASSERTED(of_each_type<<<1, 1>>>(side::left, 0.1, reinterpret_cast<int*>(0xabc0), -3)), "",
               "where=side::left, side::right=side::right, x=0.1, p=0xabc0, n=-3, f=0x0");
  EXPECT_TERMS(ASSERTED(steps<<<1, 1>>>(9, 4)), "", "n=4, i -= 8=1");
}

// Shaped as PyTorch's macros are.
#define UNLIKELY(x) (__builtin_expect(static_cast<bool>(x), 0))
#define KERNEL_ASSERT(c)                                                                                               \
  if (UNLIKELY(!(c))) { __assert_fail(#c, __FILE__, __LINE__, __func__); }
#define KERNEL_ASSERT_MSG(c, text)                                                                                     \
  if (UNLIKELY(!(c))) { __assert_fail(text, __FILE__, __LINE__, __func__); }
#define KERNEL_ASSERT_PRINTF(c, text, ...)                                                                             \
  if (UNLIKELY(!(c))) {                                                                                                \
    printf("%s, thread %d: failed `" #c "`: " text "\n", __func__, threadIdx.x, ##__VA_ARGS__);                        \
    __assert_fail(#c, __FILE__, __LINE__, __func__);                                                                   \
  }
#define AS_CHOICE(c) ((c) ? void(0) : __assert_fail(#c, __FILE__, __LINE__, __func__))
#define AS_OR(c) (void)((c) || (__assert_fail(#c, __FILE__, __LINE__, __func__), 0))
#define AS_ELSE(c)                                                                                                     \
  if (c) {                                                                                                             \
  } else                                                                                                               \
    __assert_fail(#c, __FILE__, __LINE__, __func__)

__global__ void by_macro(int form, int i, int n, int* calls) {
  if (form == 0) { KERNEL_ASSERT(i < n); }
  if (form == 1) { KERNEL_ASSERT(i >= 0 && i < n); }
  if (form == 2) { KERNEL_ASSERT_MSG(i < n, "too far"); }
  if (form == 3) { KERNEL_ASSERT_MSG(i < n, i % 2 ? "odd" : "even"); }
  if (form == 4) { KERNEL_ASSERT_PRINTF(i >= 0 && i < n, "row %d of %s", i + ++*calls, "table"); }
  if (form == 5) AS_CHOICE(i >= 0 && i < n);
  if (form == 6) AS_OR(i >= 0 && i < n);
  if (form == 7) { AS_ELSE(i >= 0 && i < n); }
  if (form == 8) CULPRIT_ASSERT(i >= 0 && i < n, "row %d of %s", i, "table");
}

SCENARIO(macros_that_call_assert_fail) {
  int* calls = managed<int>();
  for (int form = 0; form <= 8; ++form) {
    by_macro<<<1, 1>>>(form, 3, 4, calls);
    EXPECT_TERMS(ASSERTED(by_macro<<<1, 1>>>(form, 9, 4, calls)), form ? "i < n" : "", "i=9, n=4");
    const char* const headline = form == 2   ? "failed: too far\n"
                                 : form == 3 ? "failed: odd\n"
                                 : form == 4 ? "i < n: row 10 of table\n"
                                 : form == 8 ? "i < n: row 9 of table\n"
                                             : "i < n\n";
    EXPECT_HAS(culprit::last_report().message, headline);
  }
  EXPECT_EQ(*calls, 1);
}

struct rank {
  int value;
  __device__ bool operator<(rank other) const { return value < other.value; }
};
template <class T> __global__ void ordered(T a, T b, int n) { assert(n > 0 && a < b); }
template <class... T> __global__ void all_positive(T... x) { assert(((x > 0) && ...)); }
template <class... T> __global__ void each_in_range(int n, T... x) { (assert(x >= 0 && x < n), ...); }

SCENARIO(templates) {
  EXPECT_TERMS(ASSERTED(ordered<<<1, 1>>>(rank{2}, rank{1}, 1)), "a < b", "");
  EXPECT_TERMS(ASSERTED(ordered<<<1, 1>>>(2, 1, -1)), "n > 0", "n=-1");
  EXPECT_TERMS(ASSERTED(all_positive<<<1, 1>>>(1, -2)), "", "");
  EXPECT_TERMS(ASSERTED(each_in_range<<<1, 1>>>(4, 1, 9)), "", "");
}

__host__ __device__ constexpr float half_of(float x, float most) {
  assert(x >= 0 && x <= most);
  return x / 2;
}
__global__ void halves(float x) {
  static_assert(half_of(2, 4) == 1);
  // It would draw a warning of narrowing if it were not a constant.
  const char two{int(half_of(4, 4))};
  half_of(x, two * 2);
}

SCENARIO(constant_expressions_stay_constant) {
  EXPECT_TERMS(ASSERTED(halves<<<1, 1>>>(4.5F)), "x <= most", "x=4.5, most=4");
}

#define COUNT_AND_ASSERT(counter, c) counter += !(c), assert(c)
__global__ void repeats(int* misses, int i, int n) { COUNT_AND_ASSERT(*misses, i >= 0 && i < n); }
__global__ void one_of_nine(int i) {
  assert(i == 1 || i == 2 || i == 3 || i == 4 || i == 5 || i == 6 || i == 7 || i == 8 || i == 9);
}

SCENARIO(conditions_that_are_left_whole) {
  EXPECT_TERMS(ASSERTED(repeats<<<1, 1>>>(on_device<int>(), 9, 4)), "", "");
  EXPECT_TERMS(ASSERTED(one_of_nine<<<1, 1>>>(0)), "", "");
}

#define LIMIT 4
#ifdef __CUDA_ARCH__
#define REQUIRE(c) assert(c)
#else
#define REQUIRE(c) std::fprintf(stderr, "required: %s\n", #c)
#endif
__host__ __device__ void on_both_sides(int i) {
  REQUIRE(i >= 0 && i < LIMIT);
  assert(i >= 0 && i < LIMIT);
}
__global__ void calls_both_sides(int i) { on_both_sides(i); }

// CHECK: required: i >= 0 && i < LIMIT{{$}}
// CHECK: Assertion `i >= 0 && i < LIMIT' failed
NAMED_SCENARIO(on_the_host) { on_both_sides(9); }
