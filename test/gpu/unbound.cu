// A kernel that is launched behind the runtime's back still fails, natively.
// RUN: %build %s -lcuda -L%cuda_lib/stubs -o %t && %t 2>&1 | %check
#include "Inputs/common.h"

#include <cuda.h>

__global__ void always_fails() { assert(threadIdx.x > 0); }

int main() {
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(always_fails));
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  std::printf("code %d\n", cuCtxSynchronize());
  // CHECK-DAG: not launched through culprit's runtime
  // CHECK-DAG: code 710
}
