// Device arithmetic ignores the host's rounding mode and flush-to-zero flags, and leaves them as they were. A debugger stops at a
// kernel's lines.
// REQUIRES: sim
// RUN: %build -g -I%S/Inputs %s -o %t
// RUN: %t | FileCheck %s
// RUN: %if gdb %{ env CULPRIT_OPTIONS=detect=all gdb -batch -ex 'break host_settings.cu:25 if threadIdx.x == 2 && blockIdx.x == 1' -ex run -ex 'print threadIdx' -ex 'print blockIdx' -ex 'print blockDim.x' %t | FileCheck %s --check-prefix GDB %}
#include "compare.h"

#include <cfenv>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

// CHECK: sum 0x1p+0, tiny 0x1p-140, rounded 2, after a directed one 0x1p+0
// CHECK-NEXT: the host still rounds up: 1
__global__ void compute(float* out, float one, float small, float tiny) {
  out[0] = one + small;
  out[1] = tiny * one;
  out[2] = rintf(2.25f * one);
  out[3] = __fadd_rd(one, small) + small;
}

__global__ void number(int* out) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  out[own] = own;
}
// GDB: Breakpoint 1{{.*}} at {{.*}}host_settings.cu:25
// GDB: $1 = {x = 2, y = 0, z = 0}
// GDB: $2 = {x = 1, y = 0, z = 0}
// GDB: $3 = 4

int main() {
  number<<<2, 4>>>(managed<int>(8));
  float* const out = managed<float>(4);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  constexpr unsigned flush_results_and_operands = 0x8040;
  _mm_setcsr(_mm_getcsr() | flush_results_and_operands);
#endif
  compute<<<1, 1>>>(out, 1, 0x1p-30f, 0x1p-140f);
  cudaDeviceSynchronize();
  const bool rounds_up = std::fegetround() == FE_UPWARD;
  std::fesetenv(FE_DFL_ENV);
  std::printf("sum %a, tiny %a, rounded %g, after a directed one %a\n", out[0], out[1], out[2], out[3]);
  std::printf("the host still rounds up: %d\n", rounds_up);
}
