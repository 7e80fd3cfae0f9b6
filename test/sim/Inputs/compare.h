// Runs the same expressions in a kernel and on the host, and counts where they differ.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

/// Stands for the first expression in device code and the second in host code.
#ifdef __CUDA_ARCH__
#define EITHER(device, host) (device)
#else
#define EITHER(device, host) (host)
#endif

#define SAME(device, host) out.add(__LINE__, EITHER(device, host))
#define BOTH(expression) SAME(expression, expression)

struct results {
  static constexpr int capacity = 160;
  int count;
  int lines[capacity];
  std::uint64_t values[capacity];

  template <class T> __host__ __device__ void add(int line, T value) {
    std::uint64_t bits = 0;
    // Every NaN is as good as another.
    if (value == value) memcpy(&bits, &value, sizeof value);
    lines[count] = line;
    values[count++] = value == value ? bits : 1;
  }
};

template <class T> T* managed(std::size_t count) {
  T* memory = nullptr;
  cudaMallocManaged(&memory, count * sizeof(T));
  std::memset(static_cast<void*>(memory), 0, count * sizeof(T));
  return memory;
}

template <class T, class F> __global__ void evaluate(results* out, const T* inputs, int n, F f) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  f(out[i], inputs[i % n], inputs[i / n], inputs[(i + i / n) % n]);
}

/// Calls `f(results&, a, b, c)` for every pair of inputs.
template <class T, class F> void compare(const char* name, const std::vector<T>& inputs, F f) {
  const int n = inputs.size();
  T* shared_inputs = managed<T>(n);
  std::memcpy(shared_inputs, inputs.data(), n * sizeof(T));
  results* got = managed<results>(n * n);
  evaluate<<<n, n>>>(got, shared_inputs, n, f);
  cudaDeviceSynchronize();
  int compared = 0, wrong = 0;
  for (int i = 0; i < n * n; ++i) {
    results wanted{};
    f(wanted, inputs[i % n], inputs[i / n], inputs[(i + i / n) % n]);
    for (int k = 0; k < wanted.count; ++k, ++compared)
      if (got[i].values[k] != wanted.values[k] && ++wrong <= 20)
        std::printf("line %d, inputs %d and %d: got %lx, wanted %lx\n", wanted.lines[k], i % n, i / n, got[i].values[k],
                    wanted.values[k]);
  }
  std::printf("%s: %d wrong of %d\n", name, wrong, compared);
}
