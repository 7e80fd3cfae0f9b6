// A target such as sm_90a defines macros of its own.
// RUN: %culprit sites -arch=sm_90a %s | %check --check-prefix=SPECIFIC
// RUN: %culprit sites -arch=sm_90 %s | %check --check-prefix=PLAIN
#include <cassert>

__global__ void kernel(bool specific, bool plain) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  // SPECIFIC: assert in kernel: specific{{$}}
  assert(specific);
#else
  // PLAIN: assert in kernel: plain{{$}}
  assert(plain);
#endif
}
