// Code of many forms still compiles with no warning under every option of arithmetic, and gives what it gave.
// RUN: %scenarios %s -o %t.plain && %t.plain values > %t.expected
// DEFINE: %{checked} = %culprit --strict --nan --inf --overflow
// DEFINE: %{flags} = -I%S/Inputs -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror
// RUN: %{checked} --bounds --callers %target %{flags} %s -o %t && %t values | diff %t.expected -
// RUN: %{checked} %target %{flags} -std=c++11 -G -rdc=true %s -o %t.debug && %t.debug values | diff %t.expected -
// RUN: %if clang++ %{ %{checked} clang++ --offload-arch=sm_90 -Wno-unknown-cuda-version -Wall -Wextra -Werror -I%S/Inputs -fsyntax-only %s %}
#include "scenario.h"

#include <cassert>
#include <cuda_fp16.h>

__device__ float3 operator*(float3 a, float s) { return make_float3(a.x * s, a.y * s, a.z * s); }
__device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }

__device__ float3 operator/(float3 a, float s) { return a * (1 / s); }
template <class T> __device__ T share(T total, int count) { return total / count; }
#define HALF_OF_LAST(sum) sum / 2

namespace elsewhere {
__device__ float2 operator*(float2 a, float s) { return make_float2(a.x * s, a.y * s); }
template <class T> __device__ T twice(T value) { return value * 2.0f; }
} // namespace elsewhere

template <class T> __device__ T scaled_sum(T a, T b, float s) { return a * s + b; }
template <class T> __device__ T advanced(T first, int count) {
  first += count;
  return ++first + count;
}
template <class T> __device__ T& add_to(T& total, T value) { return total += value; }

__host__ __device__ constexpr int cube(int n) { return n * n * n; }
__host__ __device__ constexpr float half_of(float x) { return x / 2 + 0; }
template <int N> __device__ int with_constant(int n) {
  const int size = N * cube(2) + 1;
  __shared__ int cells[size + int(half_of(4))];
  static_assert(sizeof cells == 4 * (N * 8 + 3), "constant expressions stay constant");
  switch (n - 1) {
  case N + 1: return size;
  default: return (N ? 2 : n) * 4;
  }
}

struct fields {
  unsigned low : 3;
  int high : 20;
  static constexpr float scale = 1.5f;
};
struct __attribute__((packed)) tight {
  char tag;
  float value;
  int count;
};
struct made {
  __device__ made(float x, int n) : twice(x * 2), next(n + 1) {}
  float twice;
  int next;
  float fixed = twice + 1;
};
enum level { first_level = 1, second_level };
constexpr float host_constant = 0.25f;

#define ON_BOTH_SIDES(name, value)                                                                                     \
  __device__ float name##_on_device(float x) { return value; }                                                         \
  float name##_on_host(float x) { return value; }
ON_BOTH_SIDES(curve, x * x + sqrtf(x))
#define SHOWN(value) printf("%s = %g\n", #value, double(value))

#if __cplusplus >= 201703L
template <class... T> __device__ auto folded(T... values) { return (values + ...) + (1 * ... * (values * 2)) + (values + ... + 0.f); }
template <class... T> __device__ float mean_of(T... values) { return (values + ...) / float(sizeof...(T)); }
#else
__device__ float mean_of(int value) { return value; }
template <class T> __device__ float folded(T a, T b) { return (a + b) + (a * 2) * (b * 2) + (a + b); }
#endif

__device__ int count_call(int& calls) { return ++calls; }

__global__ void compute(float x, int n, float* out) {
  SHOWN(scaled_sum(x, x, 3) + scaled_sum(make_float3(x, 1, 2), make_float3(3, 4, x), 2).z + scaled_sum(n, n, 1.5f));
  SHOWN(elsewhere::twice(x) + elsewhere::twice(make_float2(x, x)).y);
  SHOWN(share(x, n) + share(7, n) + share(make_float3(x, 1, 2), n).x + (HALF_OF_LAST(n < x)));
  SHOWN(advanced(n, 2) + advanced(x, 2) + (advanced(out, 2) - out));
  add_to(x, 1.0f) = add_to(n, 1);
  SHOWN(x + n);
  SHOWN(with_constant<0>(n) + with_constant<2>(n) + cube(n) + half_of(x));

  fields bits = {2, 7};
  bits.high += n, ++bits.low;
  SHOWN((bits.low - 5) * x + bits.high * fields::scale + host_constant * x);
  tight packed = {0, x, n};
  packed.value *= x, packed.count += n;
  SHOWN(packed.value + packed.count);
  SHOWN(made(x, n).fixed + made(x, n).next + n * second_level + (n > 0) * x + 'a' * n);

  int calls = 0;
  float cells[4] = {1, 2, 3, 4};
  cells[count_call(calls)] += x * 2;
  SHOWN(cells[1] * calls - count_call(calls) * 0.5f);
  for (float cell : cells) x -= cell * [=](int k) { return k * x + n; }(calls);
  assert(x * 2 > n + 1 && n * n > 0);
  decltype(x * n) typed{x / sizeof(x * 2.0)};
  SHOWN(typed + curve_on_device(2) + __half2float(__hmul(__float2half(typed), __float2half(2))));
  __half2 pair = __floats2half2_rn(1, 2);
  pair += {1, 2};
  SHOWN(folded(1.5f * n, 2.0f) + folded(n, n) + mean_of(n) + __low2float(__hfma2(pair, pair, {1, 2})));
  if (n > 100) goto end;
  SHOWN(n % 3 ? x * 2 : x / 2);
end:;
}

NAMED_SCENARIO(values) {
  compute<<<1, 1>>>(1.5f, 3, managed<float>(8));
  EXPECT(cudaDeviceSynchronize() == cudaSuccess && curve_on_host(4) == 18);
}
