// What nvcc accepts and Clang does not is instrumented, and keeps its spelling.
// RUN: %rewritten %s | %check
// RUN: %compiles %s
#include <cassert>

__managed__ int shared_with_host;

__global__ void kernel(const __grid_constant__ int n) {
  const uint3 copy = threadIdx;
  unsigned lane;
  // CHECK: asm("mov.u32 %0, %laneid;" : "=r"(lane));
  asm("mov.u32 %0, %laneid;" : "=r"(lane));
  // CHECK: culprit_assert_{{[0-9]+}}(copy.x
  assert(copy.x + lane + __ldcg(&shared_with_host) != n);
#if defined(__NVCC__) && __CUDA_ARCH__ >= 700
  // CHECK: culprit_trap_{{[0-9]+}}();
  if (n < 0) __trap();
#endif
}

void host() {
  // CHECK: (kernel << <1, 2 >> > (min(3, 4)), culprit::detail::launched(
  kernel << <1, 2 >> > (min(3, 4));
  // CHECK: (kernel<<<{1, 2}, {3, 4, 5}>>>(6), culprit::detail::launched(
  kernel<<<{1, 2}, {3, 4, 5}>>>(6);
}
