// A block of 1,024 threads still launches, and still reports, however the checks were compiled.
// DEFINE: %{checked} = %culprit --strict --bounds %target %s -o %t
// RUN: %{checked} && %t | %check
// RUN: %{checked} -G && %t | %check
// RUN: %{checked} -rdc=true && %t | %check
// RUN: %{checked} -G -rdc=true && %t | %check
#include "Inputs/common.h"

__global__ void store(int* out, int limit) {
  assert(threadIdx.x < limit);
  out[threadIdx.x] = 1;
}

/// Its index checks would take it over 64 registers.
struct columns {
  const int* of[24];
};
__global__ void wide(int* out, columns in, int n) {
  int sum = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += blockDim.x)
#pragma unroll
    for (int k = 0; k < 24; ++k) sum += in.of[k][i];
  out[threadIdx.x] = sum;
}

int main() {
  int* out = device_ints(1024);
  show("passes", [&] { store<<<2, 1024>>>(out, 1024); });
  // CHECK: passes: completed
  show("asserts", [&] { store<<<2, 1024>>>(out, 1000); });
  // CHECK: asserts: {{.*}}full_blocks.cu:10: assertion failed
  // CHECK: 48 threads failed in 2 of 2 blocks; the GPU is still usable
  show("overruns", [&] { store<<<2, 1024>>>(out + 1, 1024); });
  // CHECK: overruns: {{.*}}full_blocks.cu:11: index out of bounds: out[threadIdx.x] has index 1024
  columns in;
  for (const int*& column : in.of) column = device_ints(4096);
  wide<<<1, 1024>>>(out, in, 4096);
  std::puts("done");
  // CHECK: done
}
