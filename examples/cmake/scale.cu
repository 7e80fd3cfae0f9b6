#include <culprit/culprit.h>

#include <cassert>
#include <cstdio>

__global__ void scale(float* values, float factor) {
  assert(factor > 0);
  values[threadIdx.x] *= factor;
}

int main() {
  constexpr int count = 32;
  float* values = nullptr;
  cudaMalloc(&values, count * sizeof(float));
  cudaMemset(values, 0, count * sizeof(float));
  try {
    scale<<<1, count>>>(values, -2);
  } catch (const culprit::assertion_error& error) {
    std::puts(error.what());
  }
  cudaFree(values);
}
