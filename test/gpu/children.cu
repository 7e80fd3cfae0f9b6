// Launches made on the device.
// RUN: %build -rdc=true %s -o %t && %t 2>/dev/null | %check
#include "Inputs/common.h"

__global__ void child(int value) { assert(value % 2 == 0); }

__global__ void many_fail() { child<<<1, 3>>>(threadIdx.x); }

__global__ void too_wide(int threads) { child<<<dim3(2, 3), threads, 16>>>(0); }

__global__ void too_many() { child<<<1, 1>>>(0); }

template <class T> __host__ __device__ void start(T threads) { child<<<1, threads>>>(0); }
__global__ void through_helper(int threads) { start(threads); }

int main() {
  show("many", [] { many_fail<<<1, 40>>>(); });
  // CHECK: many: {{.*}}children.cu:5: assertion failed: value % 2 == 0
  // CHECK: in kernel child
  // CHECK: under kernel many_fail, launched at {{.*}}children.cu:[[#@LINE-3]]
  // CHECK: 60 threads failed in 20 blocks; the GPU is still usable
  show("after", [] { cudaDeviceSynchronize(); });
  // CHECK: after: completed
  show("wide", [] { too_wide<<<1, 1>>>(4096); });
  // CHECK: wide: {{.*}}children.cu:9: the device refused to launch child: {{.*}}cudaErrorInvalidConfiguration
  // CHECK: asked for <<<(2,3,1), (4096,1,1), 16>>>
  show("pool", [] { too_many<<<64, 256>>>(); });
  // CHECK: pool: {{.*}}children.cu:11: {{.*}}cudaErrorLaunchPendingCountExceeded
  // CHECK: hint: raise cudaLimitDevRuntimePendingLaunchCount
  show("device side", [] { through_helper<<<1, 1>>>(2000); });
  // CHECK: device side: {{.*}}children.cu:13: the device refused to launch child
  show("host side", [] { start(2000); });
  // CHECK: host side: {{.*}}children.cu:13: cannot launch child: blockDim.x is 2000
}
