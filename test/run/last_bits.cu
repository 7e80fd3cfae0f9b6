// The checks of expressions do not change which multiplications nvcc fuses with an addition, so results keep their bits.
// RUN: %culprit --strict %target %s -o %t.plain
// RUN: %culprit --strict --bounds %target %s -o %t.bounds
// RUN: %t.plain > %t.expected
// RUN: %t.bounds | diff %t.expected -
// RUN: %culprit --strict --nan --inf --overflow %target %s -o %t.arithmetic && %t.arithmetic | diff %t.expected -
// RUN: %if gpu %{ %culprit --strict --nan --bounds %target %s -o %t.both && %t.both | diff %t.expected - %}
#include <cstdio>
#include <cstring>
#include <initializer_list>

constexpr int count = 128;

template <class T> struct view {
  const T* data;
  __device__ const T& operator[](size_t i) const { return data[i]; }
};
__constant__ float weights[4] = {0.1f, 0.7f, 1.3f, 2.9f};

#define FORM(name, ...)                                                                                                \
  template <class T> __global__ void name(const T* a, const T* __restrict__ b, T* out, int n) {                        \
    const int i = threadIdx.x;                                                                                         \
    __VA_ARGS__;                                                                                                       \
  }
FORM(two_products, const T u = b[i], v = b[i + n]; out[i] = a[i] * u + a[i + n] * v)
FORM(difference, out[i] = a[i] * b[i] - a[i + 1] * b[i + 1])
FORM(three_products, out[i] = T(0.3) * a[i] + T(0.7) * a[i + 1] + b[i] * a[i + 2])
FORM(across_statements, const T first = a[i] * b[i]; const T last = a[i + n]; out[i] = first + last * b[i + n])
FORM(compound, out[i] = a[i + 3]; out[i] += a[i] * b[i])
FORM(less_an_element, out[i] = a[i] * b[i] - a[i + 1])
FORM(taken_away, out[i] = a[i + 3]; __syncthreads(); out[i] -= 2 * a[i] * b[i])
FORM(indirect, const view<T> x{a}; out[i] = (x[i] * b[i]) - (T(0.3) * x[int(b[i]) + 1]))
FORM(loop, T sum = 0; for (int k = 0; k < n; ++k) sum += a[k] * b[i] - a[k + 1] * b[i + k]; out[i] = sum)
FORM(accessor, const view<T> x{a}, y{b}; out[i] = x[i] * y[i] + x[i + n] * y[i + n])
FORM(derived, const T* row = a + n; out[i] = row[i] * b[i] + *(row + i - 1) * b[i + 1])
FORM(shared, __shared__ T tile[count + 1]; tile[i] = a[i], tile[count] = 1; __syncthreads();
     out[i] = tile[i] * b[i] + tile[i + 1] * T(0.3))
FORM(constant, out[i] = weights[i % 4] * a[i] + weights[(i + n + 1) % 4] * b[i])
FORM(unrolled, T pair[2]; for (int k = 0; k < 2; ++k) pair[k] = a[i + k] * b[i + k]; out[i] = pair[0] + pair[1])

template <class T> void print_hashes() {
  T *a, *b, *out;
  for (T** array : {&a, &b, &out}) cudaMallocManaged(array, 2 * count * sizeof(T));
  for (int i = 0; i < 2 * count; ++i) a[i] = T(1) / (i + 3), b[i] = T(1) / (7 * i + 11);
  for (auto* kernel : {two_products<T>, difference<T>, three_products<T>, across_statements<T>, compound<T>, loop<T>,
 less_an_element<T>, taken_away<T>, indirect<T>,
                       accessor<T>, derived<T>, shared<T>, constant<T>, unrolled<T>}) {
    kernel<<<1, count>>>(a, b, out, count);
    unsigned long long hash = 0;
    for (int i = 0; i < count; ++i) {
      unsigned long long bits = 0;
      std::memcpy(&bits, out + i, sizeof(T));
      hash = hash * 31 + bits;
    }
    std::printf("%016llx\n", hash);
  }
}

int main() {
  print_hashes<float>();
  print_hashes<double>();
}
