// Compiled and never run: its registers and PTX are compared between variants.
#include "kernels.h"

// A ladder across 64 registers, past which a block of 1024 threads is refused, and across the steps that follow.
#define RUNG(taps)                                                                                                     \
  template __global__ void filter<taps>(unsigned*, matrix<const unsigned>, const unsigned*, unsigned CHECK_PARAMS)
RUNG(32);
RUNG(36);
RUNG(40);
RUNG(48);
RUNG(56);
RUNG(72);
RUNG(100);

// Kernels that can reach no site, in a file that has some.
__global__ void no_site_saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__device__ int mirrored(int i) { return block_size - 1 - i; }

__global__ void no_site_reverse(float* data) {
  __shared__ float staged[block_size];
  staged[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[mirrored(threadIdx.x)];
}

/// A failing thread could not leave this one, but no thread of it can fail.
__global__ void no_site_wait(const volatile int* ready, int* out) {
  while (*ready == 0) {
  }
  out[threadIdx.x] = 1;
}
