// Each -gencode target's sites are found.
// RUN: %culprit sites %s -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90 | %check
// RUN: %culprit sites %s -arch=sm_75 | not grep newer
#include <cassert>

__global__ void kernel(int newer, int older) {
#if __CUDA_ARCH__ >= 800
  // CHECK: assert in kernel: newer{{$}}
  assert(newer);
#else
  // CHECK: assert in kernel: older{{$}}
  assert(older);
#endif
}
