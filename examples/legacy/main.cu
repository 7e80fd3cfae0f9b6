// A program with error handling of its own. It keeps that handling, and gains the kernel's file and line, with:
//   culprit --defaults on_error=return run examples/legacy/main.cu examples/legacy/checks.cpp
#include "checks.h"

#include <cassert>

__global__ void divide(int* values, int divisor) {
  assert(divisor != 0);
  values[threadIdx.x] /= divisor;
}

void step(int* values, int threads, int divisor) {
  try {
    LAUNCH(divide, 1, threads, values, divisor);
    CUDA_CHECK(cudaDeviceSynchronize());
    std::puts("the step went well");
  } catch (const gpu_error& error) {
    std::printf("the program's own handler caught: %s\n", error.what());
  }
}

int main() {
  int* values = nullptr;
  CHECK_OR_EXIT(cudaMalloc(&values, 32 * sizeof(int)));
  step(values, 4096, 2);
  step(values, 32, 0);
  step(values, 32, 2);

  divide<<<1, 32>>>(values, 0);
  CHECK_OR_EXIT(cudaDeviceSynchronize());
}
