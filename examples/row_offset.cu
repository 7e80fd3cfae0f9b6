// The offset of a row is stored in 64 bits, but worked out in 32. It is wrong once a matrix has 2^31 elements.
#include <cstdio>

__global__ void find_row(int row, int width, long long* offset) { *offset = row * width; }

int main() {
  long long* offset = nullptr;
  cudaMallocManaged(&offset, sizeof *offset);
  find_row<<<1, 1>>>(70000, 50257, offset);
  cudaDeviceSynchronize();
  std::printf("%lld\n", *offset);
}
