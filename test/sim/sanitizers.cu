// Fibers, dropped stacks and caught faults raise no alarm in a program built with a sanitizer.
// REQUIRES: sim
// RUN: %build -I%S/Inputs -Xcompiler -fsanitize=address %s -o %t.address
// RUN: env CULPRIT_OPTIONS=on_error=return:log=silent %t.address 2>&1 | %check --implicit-check-not Sanitizer
// RUN: %build -I%S/Inputs -Xcompiler -fsanitize=thread %s -o %t.thread
// RUN: env CULPRIT_OPTIONS=on_error=return:log=silent %t.thread 2>&1 | %check --implicit-check-not Sanitizer
#include "compare.h"

#include <thread>

// nvcc's launch stub writes a static variable of its own on every call.
extern "C" const char* __tsan_default_suppressions() { return "race:__device_stub_"; }

__global__ void count(int* total) {
  const int odd = __syncthreads_count(threadIdx.x % 2);
  if (threadIdx.x == 0 && atomicAdd(total, odd) == 0) printf("first of %s\n", "many");
}

int main() {
  int* total = managed<int>(1);
  const auto work = [=] {
    for (int round = 0; round < 50; ++round) {
      count<<<2, 64, 0, cudaStreamPerThread>>>(total);
      cudaStreamSynchronize(cudaStreamPerThread);
    }
  };
  std::thread other(work);
  work();
  other.join();
  // CHECK: first of many
  // CHECK: total 6400
  std::printf("total %d\n", *total);
  count<<<1, 64>>>(total + (1 << 20));
  // CHECK: cudaErrorIllegalAddress
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
