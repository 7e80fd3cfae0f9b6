// What --nan and --inf report.
// RUN: %with_floats %s -o %t && %t
// RUN: %with_floats --use_fast_math %if sim %{ -DCULPRIT_FAST_DIVISION %} %s -o %t.fast && %t.fast
#include "scenario.h"

#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

/// Runs the statements in one thread, with `a`, `b` and `c` of type T, and gives them `out`.
#define KERNEL(name, ...)                                                                                              \
  template <class T> __global__ void name([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c, T* out) {  \
    __VA_ARGS__;                                                                                                       \
  }

template <class T> culprit::failure_report failure(void (*kernel)(T, T, T, T*), T a, T b = T(), T c = T()) {
  return RAISED(arithmetic_error, kernel<<<1, 1>>>(a, b, c, managed<T>()));
}
template <class T> T result(void (*kernel)(T, T, T, T*), T a, T b = T(), T c = T()) {
  T* out = managed<T>();
  kernel<<<1, 1>>>(a, b, c, out);
  cudaDeviceSynchronize();
  return *out;
}

#define EXPECT_FINDING(report, wanted_cause, wanted_expression, wanted_values)                                         \
  do {                                                                                                                 \
    const culprit::failure_report found = report;                                                                      \
    EXPECT_EQ(found.cause + ": " + found.expression + ": " + text_of(found.values),                                    \
              wanted_cause ": " wanted_expression ": " wanted_values);                                                 \
    EXPECT(found.context_alive);                                                                                       \
  } while (0)

const float inf = INFINITY, not_a_number = NAN;

KERNEL(multiply_add, *out = a * b + c)
SCENARIO(the_first_operation_is_named) {
  EXPECT_FINDING(failure<float>(multiply_add, inf, 0, 1), "nan", "a * b", "a=inf, b=0");
  EXPECT_FINDING(failure<float>(multiply_add, inf, 2, -inf), "nan", "a * b + c", "a * b=inf, c=-inf");
  EXPECT_FINDING(failure<float>(multiply_add, 1e30f, 1e30f, 1), "inf", "a * b", "a=1e+30, b=1e+30");
  EXPECT_FINDING(failure<float>(multiply_add, 3e38f, 1, 3e38f), "inf", "a * b + c", "a * b=3e+38, c=3e+38");
  EXPECT_FINDING(failure<double>(multiply_add, 1e300, 1e300, 1), "inf", "a * b", "a=1e+300, b=1e+300");
  EXPECT(result<double>(multiply_add, 1e30, 1e30, 1) > 1e59);
}

SCENARIO(the_message_says_where_a_nan_came_from) {
  EXPECT_HAS(failure<float>(multiply_add, inf, 0, 1).message, "a * b is NaN, which was made here");
  EXPECT_HAS(failure<float>(multiply_add, 1, 2, not_a_number).message, "a * b + c is NaN, which came in through c");
  EXPECT_HAS(failure<float>(multiply_add, inf, 0, 1).message, "// culprit: off");
  const auto error = THROWN(culprit::arithmetic_error, multiply_add<<<1, 1>>>(inf, 0.f, 0.f, managed<float>()));
  EXPECT_EQ(error.cause(), "nan");
  EXPECT_HAS(culprit::to_json(error.report()), "\"cause\":\"nan\"");
}

KERNEL(long_sum, *out = (a + 1) * (a + 2) + (a + 3) * (a + 4) +
                        (b - c) * (a + 5) + // The middle line.
                        (a + 6) * (a + 7) + (a + 8) * (a + 9))
SCENARIO(an_operation_has_its_own_line) {
  EXPECT_FINDING(failure<double>(long_sum, 1, inf, inf), "nan", "b - c", "b=inf, c=inf");
  EXPECT_AT(failure<float>(long_sum, 1, inf, inf), "The middle line");
}

KERNEL(across_statements, const T product = a * b; const T other = c / c; *out = other - product)
SCENARIO(a_test_that_waits_still_names_the_first) {
  EXPECT_FINDING(failure<float>(across_statements, inf, 0, 0), "nan", "a * b", "a=inf, b=0");
  EXPECT_FINDING(failure<float>(across_statements, 1, 2, 0), "nan", "c / c", "c=0");
}

KERNEL(variance, a /= c; b /= c; *out = b - a * a)
KERNEL(by_literals, *out = a / 4 - 2 / T(8) * b + (a / T(0.5) - c / b))
KERNEL(scaled, a *= b; *out = a - c * c)
SCENARIO(a_sum_of_quotients_and_stored_products) {
  EXPECT_FINDING(failure<float>(variance, 1, 0, 0), "inf", "a /= c", "a=1, c=0");
  EXPECT_FINDING(failure<float>(variance, inf, 0, inf), "nan", "a /= c", "a=inf, c=inf");
  EXPECT_FINDING(failure<float>(variance, inf, inf, 2), "nan", "b - a * a", "b=inf, a * a=inf");
  EXPECT_FINDING(failure<float>(variance, 7e18f, -1.5e38f, 0.5f), "inf", "b - a * a", "b=-3e+38, a * a=1.96e+38");
  EXPECT_FINDING(failure<double>(variance, inf, inf, 2), "nan", "b - a * a", "b=inf, a * a=inf");
  EXPECT_FINDING(failure<float>(by_literals, 3e38f, 1, 1), "inf", "a / T(0.5)", "a=3e+38");
  EXPECT_FINDING(failure<float>(by_literals, 1, 0, 0), "nan", "c / b", "c=0, b=0");
  EXPECT_FINDING(failure<float>(scaled, -1.5e38f, 2, 1e19f), "inf", "a - c * c", "a=-3e+38, c * c=1e+38");
  EXPECT_EQ(result<float>(variance, 4, 10, 2), 1);
}

KERNEL(changed_in_a_branch, a /= c; if (b > 0) a = b; *out = a - b * b)
KERNEL(changed_by_choice, a /= c; (b > 0 ? a : c) = b; *out = a - b * b)
KERNEL(changed_by_pointer, T* const alias = &a; a /= c; *alias = b; *out = a - b * b)
KERNEL(changed_by_reference, T& alias = a; a /= c; if (b > 0) alias = b; *out = a - b * b)
KERNEL(changed_by_a_call, a /= c; *out = modff(b, &a); *out = a - b * b)
struct stores_at_its_end {
  float& target;
  float value;
  __device__ ~stores_at_its_end() { target = value; }
};
KERNEL(changed_by_a_destructor, { const stores_at_its_end store{a, b}; a /= c; } *out = a - b * b)
KERNEL(changed_by_copy, a *= c; a = b; *out = a - b * b)
SCENARIO(a_variable_that_has_changed_is_shown_as_it_is) {
  for (const auto kernel : {changed_in_a_branch<float>, changed_by_choice<float>, changed_by_pointer<float>,
                            changed_by_reference<float>, changed_by_a_call<float>, changed_by_a_destructor<float>, changed_by_copy<float>})
    EXPECT_FINDING(failure<float>(kernel, 6, inf, 2), "nan", "a - b * b", "a=inf, b * b=inf");
}

struct counted {
  int value;
  __device__ counted(int value) : value(value) { ++constructions(); }
  static __device__ int& constructions() {
    static int count;
    return count;
  }
  friend __device__ counted operator/(const counted& a, const counted&) { return a; }
  friend __device__ counted operator*(const counted& a, const counted&) { return a; }
  friend __device__ counted operator-(const counted& a, const counted&) { return a; }
};
template <class T> __device__ T with_a_cast(T a) { return a / T(3) - a * a; }
__global__ void count_constructions(float a, int* out) { with_a_cast(a), with_a_cast(counted(1)), *out = counted::constructions(); }
SCENARIO(a_cast_of_a_literal_runs_once) {
  int* count = managed<int>();
  count_constructions<<<1, 1>>>(1, count);
  cudaDeviceSynchronize();
  EXPECT_EQ(*count, 2);
}

KERNEL(compound, *out = a; *out *= b; *out -= c; out[0] /= b)
KERNEL(in_shared, __shared__ T cell; volatile T* shared = &cell; *shared = a; *shared += b; *out = *shared)
SCENARIO(compound_assignments) {
  EXPECT_FINDING(failure<float>(compound, 1e30f, 1e30f), "inf", "*out *= b", "*out=1e+30, b=1e+30");
  EXPECT_FINDING(failure<float>(compound, inf, 1, inf), "nan", "*out -= c", "*out=inf, c=inf");
  EXPECT_FINDING(failure<float>(compound, 1, 0, 1), "inf", "out[0] /= b", "out[0]=-1, b=0");
  EXPECT_FINDING(failure<float>(in_shared, inf, -inf), "nan", "*shared += b", "*shared=inf, b=-inf");
}

KERNEL(library, *out = std::sqrt(a) + log(b) * pow(c, T(0.5)))
KERNEL(intrinsics, *out = __fdividef(a, b) + __expf(c) + fmaf(a, b, 1))
KERNEL(hidden_by_max, *out = fmaxf(a / b, c))
SCENARIO(the_math_library) {
  EXPECT_FINDING(failure<float>(library, -4, 1, 1), "nan", "std::sqrt(a)", "a=-4");
  EXPECT_FINDING(failure<double>(library, 4, 0, 1), "inf", "log(b)", "b=0");
  EXPECT_FINDING(failure<double>(library, 4, 1, -1), "nan", "pow(c, T(0.5))", "c=-1");
  EXPECT_FINDING(failure<float>(intrinsics, 0, 0, 1), "nan", "__fdividef(a, b)", "a=0, b=0");
  EXPECT_FINDING(failure<float>(intrinsics, 1, 1, 200), "inf", "__expf(c)", "c=200");
  EXPECT_FINDING(failure<float>(hidden_by_max, 0, 0, 1), "nan", "a / b", "a=0, b=0");
}

#define SQUARE(x) ((x) * (x))
#define LARGER(x, y) ((x) > (y) ? (x) : (y))
KERNEL(macros, *out = LARGER(expf(a) + 1, SQUARE(b - c)))
SCENARIO(in_macros) {
  EXPECT_FINDING(failure<float>(macros, 200, 1, 1), "inf", "expf(a)", "a=200");
  EXPECT_FINDING(failure<float>(macros, 1, inf, inf), "nan", "b - c", "b=inf, c=inf");
  EXPECT_EQ(failure<float>(macros, 1, 1e30f, 0).cause, "inf");
}

template <class T> __device__ T mean(T sum, int count) { return sum / count; }
KERNEL(calls, *out = a * b - mean(a + b, int(c)))
SCENARIO(in_a_called_function) {
  EXPECT_FINDING(failure<float>(calls, 0, 0, 0), "nan", "sum / count", "sum=0, count=0");
  EXPECT_FINDING(failure<float>(calls, inf, -inf, 1), "nan", "a + b", "a=inf, b=-inf");
}

KERNEL(half_calls, *out = __hadd(__hmul(a, b), hsqrt(c)))
SCENARIO(numbers_of_16_bits) {
  EXPECT_FINDING(failure<__half>(multiply_add, 300, 300, 1), "inf", "a * b", "a=300, b=300");
  EXPECT_HAS(failure<__half>(multiply_add, 300, 300, 1).message, "as a __half");
  EXPECT_FINDING(failure<__half>(half_calls, 1, 1, -2), "nan", "hsqrt(c)", "c=-2");
  EXPECT_FINDING(failure<__half>(half_calls, inf, 0, 1), "nan", "__hmul(a, b)", "a=inf, b=0");
  EXPECT_FINDING(failure<__nv_bfloat16>(multiply_add, inf, 0, 1), "nan", "a * b", "a=inf, b=0");
  EXPECT(float(result<__nv_bfloat16>(multiply_add, 256, 512, 0)) == 131072);
  EXPECT_FINDING(failure<__half>(compound, 300, 300), "inf", "*out *= b", "*out=300, b=300");
}

SCENARIO(each_lane_of_a_pair_counts_by_itself) {
  const auto pair = __floats2half2_rn;
  EXPECT_FINDING(failure<__half2>(multiply_add, pair(inf, 300), pair(1, 300), pair(0, 0)), "inf", "a * b", "a=(inf, 300), b=(1, 300)");
  EXPECT(__low2float(result<__half2>(multiply_add, pair(inf, 3), pair(1, 3), pair(0, 0))) == inf);
  const auto wide = __floats2bfloat162_rn;
  EXPECT_FINDING(failure<__nv_bfloat162>(multiply_add, wide(1, inf), wide(1, 0), wide(0, 0)), "nan", "a * b", "a=(1, inf), b=(1, 0)");
}

/// It has the shape of PyTorch's.
struct Half {
  struct from_bits_t {};
  __half bits;
  Half() = default;
  __host__ __device__ Half(float value) : bits(value) {}
  __host__ __device__ operator float() const { return bits; }
};
template <> struct std::numeric_limits<Half> {
  static constexpr int max_exponent = 16;
};
KERNEL(mixed, *out = a * 2.0f + b)
SCENARIO(a_class_like_pytorchs_half) {
  EXPECT_FINDING(failure<Half>(mixed, inf, -inf), "nan", "a * 2.0f + b", "a * 2.0f=inf, b=-inf");
  EXPECT_HAS(failure<Half>(mixed, 60000, 0).message, "is infinite as a Half");
}

template <class To, class From> __global__ void assign(From value, To* out) { *out = value; }
template <class To, class From> __global__ void cast(From value, To* out) { out[0] = static_cast<To>(value); }
__global__ void to_pair(float2 value, __half2* out) { *out = __float22half2_rn(value); }
SCENARIO(conversions) {
  EXPECT_FINDING(RAISED(arithmetic_error, cast<<<1, 1>>>(1e300, managed<float>())), "inf", "static_cast<To>(value)", "value=1e+300");
  EXPECT_EQ(RAISED(arithmetic_error, assign<<<1, 1>>>(1e300, managed<float>())).values, "value=1e+300");
  EXPECT_EQ(RAISED(arithmetic_error, assign<<<1, 1>>>(65520.f, managed<__half>())).values, "value=65520");
  EXPECT_EQ(RAISED(arithmetic_error, cast<<<1, 1>>>(70000, managed<__half>())).values, "value=70000");
  EXPECT_EQ(RAISED(arithmetic_error, to_pair<<<1, 1>>>({inf, 7e4f}, managed<__half2>())).values, "value=(inf, 70000)");
  assign<<<1, 1>>>(65519.f, managed<__half>());
  assign<<<1, 1>>>(1e300, managed<double>());
  cast<<<1, 1>>>(1e30f, managed<__nv_bfloat16>());
  cast<<<1, 1>>>(-inf, managed<__half>());
  cast<<<1, 1>>>(not_a_number, managed<__half>());
}

KERNEL(masked, const T score = a > 0 ? a : -INFINITY; *out = exp(score * 2 - b) + (score + c > 0))
KERNEL(copied, const T lane = __shfl_sync(1, a, 0); *out = isnan(a) && a != a && !isfinite(fabs(-lane)) ? fmax(a, b) : c)
KERNEL(on_purpose, *out = a < 0 ? T(0.0f * INFINITY) : logf(0.0f) + a)
KERNEL(exempt,
       *out = a / b // culprit: off
)
SCENARIO(no_false_alarms) {
  EXPECT(result<float>(masked, -1, 1, 1) == 0);
  EXPECT(result<float>(copied, not_a_number, 5, 6) == 5);
  EXPECT(std::isnan(result<float>(on_purpose, -1)) && result<float>(on_purpose, 1) == -inf);
  EXPECT(std::isnan(result<float>(exempt, 0, 0)));
}

__global__ void reduce(const float* values, float* out) {
  __shared__ float part[2];
  float sum = values[threadIdx.x] / values[threadIdx.x];
  for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
  __syncthreads();
  *out = part[0] + part[1];
}
SCENARIO(the_thread_that_made_it_is_named) {
  float* values = managed<float>(64);
  for (int i = 0; i < 64; ++i) values[i] = i != 37;
  const auto report = RAISED(arithmetic_error, reduce<<<1, 64>>>(values, managed<float>()));
  EXPECT_EQ(report.thread, "37,0,0");
  EXPECT_FINDING(report, "nan", "values[threadIdx.x] / values[threadIdx.x]", "values[threadIdx.x]=0");
}
