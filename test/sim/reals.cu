// Rounding, conversions and halves are exact, and the math library is close to the host's.
// RUN: %build -I%S/Inputs -Xcompiler -frounding-math %s -o %t && %t | %check
// CHECK: single: 0 wrong of {{[1-9]}}
// CHECK: double: 0 wrong of {{[1-9]}}
// CHECK: half: 0 wrong of {{[1-9]}}
// CHECK: library: 0 far of {{[1-9]}}
#include "compare.h"

#include <cuda_fp16.h>

#include <cfenv>
#include <cfloat>
#include <cmath>
#include <limits>

/// The host's result of `expression`, of a, b and c, in a rounding mode.
#define IN_MODE(mode, expression) in_mode(mode, a, b, c, [](auto a, auto b, auto c) { return expression; })

template <class T, class F> auto in_mode(int mode, T a, T b, T c, F f) {
  const volatile T inputs[] = {a, b, c};
  std::fesetround(mode);
  const volatile auto result = f(inputs[0], inputs[1], inputs[2]);
  std::fesetround(FE_TONEAREST);
  return +result;
}

template <class T> T clamped(long double whole) {
  using limits = std::numeric_limits<T>;
  return whole <= limits::min() ? limits::min() : whole >= limits::max() ? limits::max() : T(whole);
}

struct singles {
  __host__ __device__ void operator()(results& out, float a, float b, float c) const {
    BOTH(a + b);
    BOTH(a / b);
    BOTH(-a);
    BOTH(double(a));
    BOTH((a < b) + 2 * !(a >= b) + 4 * (a != b) + 8 * (a < b || a > b));
    BOTH(fmaf(a, b, c));
    BOTH(sqrtf(a));
    BOTH(floorf(a));
    BOTH(ceilf(a));
    BOTH(truncf(a));
    BOTH(rintf(a));
    BOTH(roundf(a));
    BOTH(fmodf(a, b));
    BOTH(fminf(a, b) + 0.0f);
    BOTH(fmaxf(a, b) + 0.0f);
    BOTH(copysignf(a, b == b ? b : 1));
    SAME(__fadd_rd(a, b), IN_MODE(FE_DOWNWARD, a + b));
    SAME(__fsub_ru(a, b), IN_MODE(FE_UPWARD, a - b));
    SAME(__fmul_rz(a, b), IN_MODE(FE_TOWARDZERO, a * b));
    SAME(__fdiv_ru(a, b), IN_MODE(FE_UPWARD, a / b));
    SAME(__fmaf_rd(a, b, c), IN_MODE(FE_DOWNWARD, std::fma(a, b, c)));
    SAME(__frcp_rz(a), IN_MODE(FE_TOWARDZERO, 1 / a));
    SAME(__fsqrt_ru(a), IN_MODE(FE_UPWARD, std::sqrt(a)));
    SAME(__saturatef(a) + 0.0f, a > 0 ? std::fmin(a, 1.0f) : 0.0f);
    SAME(__float2int_rn(a), a == a ? clamped<int>(std::rint(a)) : 0);
    SAME(__float2uint_ru(a), a == a ? clamped<unsigned>(std::ceil(a)) : 0U);
    SAME(__float2ll_rd(a == a ? a : 0), a == a ? clamped<long long>(std::floor(a)) : 0LL);
  }
};

struct doubles {
  __host__ __device__ void operator()(results& out, double a, double b, double c) const {
    long long n;
    memcpy(&n, &a, sizeof n);
    BOTH(a * b);
    BOTH(a / b);
    BOTH(float(a));
    BOTH(float(n));
    BOTH(double((unsigned long long)n));
    BOTH(fma(a, b, c));
    BOTH(sqrt(a));
    BOTH(round(a));
    BOTH(ldexp(a, 70));
    SAME(isfinite(a) + 2 * isnan(a) + 4 * isinf(a), std::isfinite(a) + 2 * std::isnan(a) + 4 * std::isinf(a));
    SAME(__dadd_ru(a, b), IN_MODE(FE_UPWARD, a + b));
    SAME(__dmul_rd(a, b), IN_MODE(FE_DOWNWARD, a * b));
    SAME(__ddiv_rz(a, b), IN_MODE(FE_TOWARDZERO, a / b));
    SAME(__fma_ru(a, b, c), IN_MODE(FE_UPWARD, std::fma(a, b, c)));
    SAME(__double2float_rz(a), IN_MODE(FE_TOWARDZERO, float(a)));
    SAME(__ll2float_ru(n), in_mode(FE_UPWARD, n, n, n, [](auto a, auto, auto) { return float(a); }));
    SAME(__ll2double_rd(n), in_mode(FE_DOWNWARD, n, n, n, [](auto a, auto, auto) { return double(a); }));
    SAME(__double2hiint(a), int(n >> 32));
    SAME(__double2ull_rz(a == a ? a : 0), a == a ? clamped<unsigned long long>(std::trunc(a)) : 0ULL);
  }
};

// The toolkit's header has its own host code for each of these.
struct halves {
  __host__ __device__ void operator()(results& out, float a, float b, float) const {
    const __half x = __float2half(a), y = __float2half(b);
    const __half2 pair = __halves2half2(x, y), swapped = __halves2half2(y, x);
    BOTH(float(x));
    BOTH(float(__float2half_rz(a)));
    BOTH(float(__float2half_ru(a)));
    BOTH(float(__float2half_rd(a)));
    BOTH(float(x + y));
    BOTH(float(x * y));
    BOTH(float(__hneg(x)));
    BOTH(float(__hadd_sat(x, y)) + 0.0f);
    BOTH(__hlt(x, y) + 2 * __hneu(x, y) + 4 * __hisnan(x));
    BOTH(__high2float(__hsub2(pair, swapped)));
    BOTH(__low2float(__hmul2(pair, swapped)));
    BOTH(__high2float(__hgt2(pair, swapped)));
    BOTH(__hlt2_mask(pair, swapped));
    BOTH(__half2int_rz(x));
  }
};

template <class T> __host__ __device__ int library(T x, T* out) {
  const T values[] = {sin(x * 1e6f),
                      cos(x),
                      tan(x),
                      asin(x / 9),
                      atan2(x, T(3)),
                      exp(x),
                      expm1(x),
                      log(x),
                      log1p(x),
                      log10(x),
                      pow(x, x),
                      cbrt(x),
                      hypot(x, T(2)),
                      sinh(x),
                      tanh(x),
                      acosh(x + 1),
                      erf(x),
                      erfc(x),
                      tgamma(x),
                      lgamma(x + 3),
                      remainder(x, T(0.3)),
                      sin(x * x * T(0x1p40))};
  memcpy(out, values, sizeof values);
  return sizeof values / sizeof(T);
}

constexpr int points = 64, most_functions = 32;
template <class T> __host__ __device__ T point(int i) { return T(i + 1) / 8; }
template <class T> __global__ void tabulate(T* out) {
  library(point<T>(threadIdx.x), out + threadIdx.x * most_functions);
}

template <class T> void compare_library(int& far, int& compared) {
  T *got = managed<T>(points * most_functions), wanted[most_functions];
  tabulate<<<1, points>>>(got);
  cudaDeviceSynchronize();
  for (int i = 0; i < points; ++i)
    for (int k = 0, count = library(point<T>(i), wanted); k < count; ++k, ++compared)
      far += !(std::fabs(got[i * most_functions + k] - wanted[k]) <=
               16 * std::numeric_limits<T>::epsilon() * std::fabs(wanted[k]));
}

int main() {
  const std::vector<double> inputs{0,    -0.0,     1,       -1,       0.1,      -0.7,      1.5,    2.5, -3.5,
                                   1e-7, 6e-5,     1e-40,   1e-310,   65504,    65520,     -70000, 3e9, -3e9,
                                   1e19, 16777217, FLT_MAX, -DBL_MAX, INFINITY, -INFINITY, NAN};
  const std::vector<float> narrow(inputs.begin(), inputs.end());
  compare("single", narrow, singles{});
  compare("double", inputs, doubles{});
  compare("half", narrow, halves{});
  int far = 0, compared = 0;
  compare_library<float>(far, compared);
  compare_library<double>(far, compared);
  std::printf("library: %d far of %d\n", far, compared);
}
