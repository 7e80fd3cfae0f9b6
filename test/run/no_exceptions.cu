// With -fno-exceptions, on_error defaults to abort. --keep-asserts keeps device asserts under NDEBUG, and no others.
// RUN: %culprit --keep-asserts --strict %target -DNDEBUG -Xcompiler -fno-exceptions %s -o %t
// RUN: not --crash %t 2>&1 | %check --implicit-check-not status
// RUN: env CULPRIT_OPTIONS=on_error=return %t 2>&1 | %check --check-prefixes CHECK,RETURN
#include <cassert>
#include <cstdio>

__host__ __device__ void positive(int n) {
  // CHECK: no_exceptions.cu:[[#@LINE+2]]: assertion failed: n > 0
  // CHECK: n = -2
  assert(n > 0);
}

__global__ void kernel(int n) { positive(n); }

int main() {
  positive(-1);
  kernel<<<1, 1>>>(-2);
  // RETURN: status cudaErrorAssert
  std::printf("status %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
