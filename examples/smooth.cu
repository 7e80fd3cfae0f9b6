// An accessor that asserts, and three lines that call it. Try it with: culprit --callers run examples/smooth.cu
#include <cassert>
#include <cstdio>
#include <exception>

struct row {
  float* cells;
  int length;

  __device__ float& operator[](int i) const {
    assert(i >= 0 && i < length);
    return cells[i];
  }
};

__device__ float mean_of_neighbours(row in, int i) {
  const float left = in[i - 1];
  const float right = in[i + 1];
  return (left + right) / 2;
}

__global__ void smooth(row out, row in) {
  const int i = threadIdx.x + 1;
  const float mean = mean_of_neighbours(in, i);
  out[i] = mean;
}

int main() {
  float* cells = nullptr;
  cudaMalloc(&cells, 64 * sizeof(float));
  try {
    smooth<<<1, 31>>>(row{cells, 32}, row{cells + 32, 32});
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
}
