// RUN: %culprit --strict sites %s | %check --implicit-check-not " in "
#include <cassert>

__global__ void kernel(int n) {
  assert(n != 1); // culprit: off
  // CHECK: assert in kernel: n != 2
  assert(n != 2);
  // culprit: off
  assert(n != 3);
  asm("membar.gl; trap;");
  // culprit: on
  // CHECK: assert in kernel: n != 4
  assert(n != 4 && "// culprit: off");
}

// culprit: off
void host() { kernel<<<1, 1>>>(0), cudaSetDevice(0); }
