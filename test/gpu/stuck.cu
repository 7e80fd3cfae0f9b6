// A kernel that goes on running after one of its warps has failed.
// RUN: %build %s -o %t
// RUN: env CULPRIT_OPTIONS=hang_timeout=1 %t forever 2>&1 | %check --check-prefix=ENDED
// RUN: env CULPRIT_OPTIONS=hang_timeout=1:check=deferred %t forever 2>&1 | %check --check-prefix=ENDED
// RUN: env CULPRIT_OPTIONS=hang_timeout=0:wait=0.1 %t slow 2>&1 | %check --check-prefix=PATIENT
// RUN: env CULPRIT_OPTIONS=hang_timeout=0.5:check=deferred %t followed 2>&1 | %check --check-prefix=FOLLOWED
// RUN: env CULPRIT_OPTIONS=hang_timeout=0.5:wait=0.1 %t full 2>&1 | %check --check-prefix=FULL
#include "Inputs/common.h"

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void linger(double seconds, bool fails) {
  assert(!fails || blockIdx.x > 0 || threadIdx.x >= 32);
  for (const unsigned long long start = nanoseconds(); nanoseconds() - start < seconds * 1e9;) {}
}

int main(int, char** argv) {
  const std::string scenario = argv[1];
  int processors = 0, resident = 0;
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, linger, 1024, 0);
  show("result", [&] {
    if (scenario == "forever") linger<<<2, 64>>>(1e6, true);
    if (scenario == "slow") linger<<<2, 64>>>(2.5, true);
    if (scenario == "full") linger<<<processors * resident, 1024>>>(6, true);
    if (scenario == "followed") {
      linger<<<2, 64>>>(0.2, true);
      linger<<<1, 32>>>(1.5, false);
    }
    cudaDeviceSynchronize();
  });
}

// ENDED: result: {{.*}}stuck.cu:17: assertion failed
// ENDED: still running after hang_timeout
// ENDED: the CUDA context is lost

// It is printed while it still runs, and raised when it ends.
// PATIENT: culprit: {{.*}}stuck.cu:17: assertion failed
// PATIENT: result: {{.*}}stuck.cu:17: assertion failed
// PATIENT: 32 threads failed in 1 of 2 blocks; the GPU is still usable

// The kernel that runs past the time-out is not the one that failed.
// FOLLOWED: result: {{.*}}stuck.cu:17: assertion failed
// FOLLOWED: the GPU is still usable

// FULL: cannot be ended because its grid fills the GPU
// FULL: result: {{.*}}stuck.cu:17: assertion failed
