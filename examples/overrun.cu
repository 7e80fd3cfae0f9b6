// An overrun that plain CUDA does not notice. Try it with: culprit --bounds run examples/overrun.cu
#include <cstdio>
#include <exception>

__global__ void differences(int* out, const int* values) {
  const unsigned i = threadIdx.x;
  out[i] = values[i + 1] - values[i];
}

int main() {
  constexpr int count = 100;
  int *values = nullptr, *out = nullptr;
  cudaMalloc(&values, count * sizeof(int));
  cudaMalloc(&out, count * sizeof(int));
  cudaMemset(values, 0, count * sizeof(int));
  try {
    differences<<<1, count>>>(out, values);
    std::puts("nothing was noticed");
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
}
