// Under --nan and --inf, ptxas still fuses a product with a sum in another statement or function, in every type.
// RUN: %build %s -o %t.plain && %t.plain > %t.expected
// RUN: %culprit --strict --nan --inf %target %s -o %t && %t | diff %t.expected -
// RUN: %build --use_fast_math %s -o %t.plain && %t.plain > %t.expected
// RUN: %culprit --strict --nan %target --use_fast_math %s -o %t && %t | diff %t.expected -
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> __device__ T square(T x) { return x * x; }
template <class T> __device__ T less(T x, T y) { return x - y; }
template <class T> __device__ void keep(T&) {}

#define FORM(name, ...)                                                                                                \
  template <class T> __global__ void name(const T* in, T* out) {                                                       \
    const int i = threadIdx.x;                                                                                         \
    [[maybe_unused]] const T a = in[i], b = in[i + 1], c = in[i + 2], d = in[i + 3];                                   \
    __VA_ARGS__;                                                                                                       \
  }
FORM(one_expression, out[i] = a * b - c * d + a / c)
FORM(later_statement, const T product = a * b; const T other = c + d; out[i] = other - product)
FORM(twice, const T product = a * b; out[i] = (product - c) / (d + product))
FORM(in_place, T x = a; x *= b; T y = c / d; x -= y; out[i] = x)
FORM(returned, out[i] = c - square(a))
FORM(passed, out[i] = less(a * b, c))
FORM(loop, T sum = d; for (int k = 0; k < 4; ++k) sum -= in[i + k] * in[k]; out[i] = sum)

FORM(logarithm, const T y = __logf(a); out[i] = y - b)
FORM(exponential, out[i] = (expf(a) - 1) * b)
FORM(by_a_constant, out[i] = b + a / 3)
FORM(power, out[i] = b - powf(a, 2.0f))
FORM(reciprocal_root, T v = a; v = v / blockDim.x; out[i] = 1.0f / sqrtf(v + 1e-5f))
FORM(stored_root, const T root = std::sqrt(a); out[i] = 1 / root)
FORM(variance, const T mean = a / blockDim.x; out[i] = b / blockDim.x - mean * mean)
FORM(variance_in_place, T sum = a, squares = b; keep(squares); sum /= c; squares /= c; out[i] = squares - sum * sum)
FORM(variance_by_a_literal, const T mean = a / 7; out[i] = b / 7 - mean * mean)
FORM(scaled_in_place, T x = a; x *= b; out[i] = x - c * d)
__global__ void intrinsics(const __half2* in, __half2* out) {
  const __half2 product = __hmul2(in[threadIdx.x], in[1]);
  out[threadIdx.x] = __hadd2(__hmul2(in[2], in[3]), __hsub2(product, in[4]));
}

template <class T> T number(float value) { return T(value); }
template <> __half2 number(float value) { return __floats2half2_rn(value, value * 0.7f); }

template <class T> void print_hash(const char* name, void (*kernel)(const T*, T*)) {
  constexpr int count = 256;
  T* memory = nullptr;
  cudaMallocManaged(&memory, 3 * count * sizeof(T));
  for (int i = 0; i < 2 * count; ++i) memory[i] = number<T>(1 + (i * 37 % 101) / 103.0f);
  kernel<<<1, count>>>(memory, memory + 2 * count);
  cudaDeviceSynchronize();
  unsigned long long hash = 0;
  for (size_t i = 0; i < count * sizeof(T); ++i) hash = hash * 1000003 + reinterpret_cast<unsigned char*>(memory + 2 * count)[i];
  std::printf("%s, %zu bytes: %llx\n", name, sizeof(T), hash);
}

#define PRINT(kernel) print_hash(#kernel, kernel)
template <class T> void print_hashes() {
  PRINT(one_expression<T>), PRINT(later_statement<T>), PRINT(twice<T>), PRINT(in_place<T>);
  PRINT(returned<T>), PRINT(passed<T>), PRINT(loop<T>);
}

int main() {
  print_hashes<float>(), print_hashes<double>(), print_hashes<__half>(), print_hashes<__half2>(), print_hashes<__nv_bfloat16>();
  PRINT(logarithm<float>), PRINT(exponential<float>), PRINT(by_a_constant<float>), PRINT(power<float>);
  PRINT(reciprocal_root<float>), PRINT(stored_root<float>), PRINT(intrinsics);
  PRINT(variance<float>), PRINT(variance_in_place<float>), PRINT(variance_by_a_literal<float>), PRINT(scaled_in_place<float>);
}
