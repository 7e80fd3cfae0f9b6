// Times kernels on the simulator beside the same work in plain C++, and under detect=all. Each figure is the best of five runs.
#include <culprit/culprit.h>

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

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

/// A copy on the device, where detect=uninit follows it.
template <class T> T* to_device(const std::vector<T>& values) {
  T* memory = nullptr;
  cudaMalloc(&memory, values.size() * sizeof(T));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return memory;
}

double peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

/// Prints the time and the process's peak memory, without detect and then with it. Returns the first time.
template <class F> double measure(const std::string& name, F launch) {
  const double plain = best_seconds(launch), plain_memory = peak_mebibytes();
  culprit::configure("detect=all");
  const double detecting = best_seconds(launch);
  std::printf("%-24s %7.1f ms, %6.1f MiB; detect=all %7.1f ms (%4.1fx), %6.1f MiB", name.c_str(), plain * 1e3,
              plain_memory, detecting * 1e3, detecting / plain, peak_mebibytes());
  return plain;
}

void require(bool is_right) {
  if (is_right) return;
  std::fputs("the simulator's result is wrong\n", stderr);
  std::exit(1);
}

template <element f> void compare(const std::string& name, int millions) {
  constexpr int halo = 4;
  const int n = millions << 20;
  std::vector<float> input(n + halo), wanted(n);
  for (int i = 0; i < n + halo; ++i) input[i] = i % 100;
  float *const x = to_device(input), *const y = to_device(input), *const out = to_device(wanted);
  const std::vector<float> second = input;
  const double on_cpu = best_seconds([&] { on_host<f>(wanted.data(), input.data(), second.data(), n); });
  const double simulated = measure(name + ", " + std::to_string(millions) + "M threads",
                                   [&] { on_device<f><<<n / block_size, block_size>>>(out, x, y, n); });
  std::printf("; plain C++ %6.1f ms (simulator %.1fx)\n", on_cpu * 1e3, simulated / on_cpu);
  cudaMemcpy(input.data(), out, n * sizeof(float), cudaMemcpyDeviceToHost);
  require(std::equal(wanted.begin(), wanted.end(), input.begin(),
                     [](float a, float b) { return std::abs(a - b) < 1e-3f; }));
}

void sum(int blocks, int threads) {
  unsigned long long result = 0, *const total = to_device(std::vector<unsigned long long>(1));
  measure("sum, " + std::to_string(blocks) + " blocks of " + std::to_string(threads), [&] {
    cudaMemset(total, 0, sizeof result);
    sum_blocks<<<blocks, threads>>>(total);
  });
  std::puts("");
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  require(result == 1ULL * blocks * threads * (threads - 1) / 2);
}

} // namespace

int main(int argc, char** argv) {
  const std::string name = argc > 2 ? argv[1] : "";
  if (name == "saxpy") return compare<saxpy>(name, std::atoi(argv[2])), 0;
  if (name == "stencil") return compare<stencil>(name, std::atoi(argv[2])), 0;
  if (name == "mix") return compare<mix>(name, std::atoi(argv[2])), 0;
  if (name == "sum" && argc > 3) return sum(std::atoi(argv[2]), std::atoi(argv[3])), 0;
  std::fputs("usage: kernels (saxpy | stencil | mix) MILLIONS, or kernels sum BLOCKS THREADS\n", stderr);
  return 2;
}
