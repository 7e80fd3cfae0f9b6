// Times kernels on the simulator beside the same work in plain C++. Each figure is the best of five runs.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int block_size = 256;

__host__ __device__ float saxpy(const float* x, const float* y, int i) { return 2 * x[i] + y[i]; }

__host__ __device__ float stencil(const float* x, const float*, int i) {
  return 0.4f * x[i + 2] + 0.2f * (x[i + 1] + x[i + 3]) + 0.1f * (x[i] + x[i + 4]);
}

__host__ __device__ float mix(const float* x, const float*, int i) {
  unsigned state = i;
  for (int round = 0; round < 16; ++round) state = (state ^ state >> 15) * 0x2c1b3c6d + round;
  return x[i] + (state >> 20);
}

using element = float (*)(const float*, const float*, int);

template <element f> __global__ void on_device(float* out, const float* x, const float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = f(x, y, i);
}

template <element f> __attribute__((noinline)) void on_host(float* out, const float* x, const float* y, int n) {
  for (int i = 0; i < n; ++i) out[i] = f(x, y, i);
}

/// A tree reduction, with a barrier at each level.
__global__ void sum_blocks(unsigned long long* total) {
  __shared__ unsigned partial[1024];
  partial[threadIdx.x] = threadIdx.x;
  for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

template <class F> double best_seconds(F work) {
  double best = 1e9;
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    cudaDeviceSynchronize();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

template <class T> T* managed(std::size_t count) {
  T* memory = nullptr;
  cudaMallocManaged(&memory, count * sizeof(T));
  return memory;
}

void require(bool is_right) {
  if (is_right) return;
  std::fputs("the simulator's result is wrong\n", stderr);
  std::exit(1);
}

template <element f> void compare(const char* name) {
  constexpr int n = 1 << 24, halo = 4;
  float *x = managed<float>(n + halo), *y = managed<float>(n), *got = managed<float>(n), *wanted = managed<float>(n);
  for (int i = 0; i < n + halo; ++i) x[i] = y[i % n] = i % 100;
  const double plain = best_seconds([&] { on_host<f>(wanted, x, y, n); });
  const double simulated = best_seconds([&] { on_device<f><<<n / block_size, block_size>>>(got, x, y, n); });
  require(std::equal(got, got + n, wanted, [](float a, float b) { return std::abs(a - b) < 1e-3f; }));
  std::printf("%-8s 16M threads: %7.1f ms, plain C++ %6.1f ms, %.1fx\n", name, simulated * 1e3, plain * 1e3,
              simulated / plain);
  for (float* memory : {x, y, got, wanted}) cudaFree(memory);
}

void sum(int blocks, int threads) {
  auto* total = managed<unsigned long long>(1);
  const double seconds = best_seconds([&] {
    *total = 0;
    sum_blocks<<<blocks, threads>>>(total);
  });
  require(*total == 1ULL * blocks * threads * (threads - 1) / 2);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("barriers %5d blocks of %4d: %7.1f ms, peak memory %.1f MiB\n", blocks, threads, seconds * 1e3,
              usage.ru_maxrss / 1024.0);
}

} // namespace

int main(int argc, char** argv) {
  if (argc == 3) {
    sum(std::atoi(argv[1]), std::atoi(argv[2]));
    return 0;
  }
  compare<saxpy>("saxpy");
  compare<stencil>("stencil");
  compare<mix>("mix");
}
