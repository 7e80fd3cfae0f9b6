// A kernel that is launched behind the runtime's back is reported, and ends the context. In PTX that stands alone it asserts.
// RUN: %build %s -lcuda -L%cuda_lib/stubs -o %t && %t 2>&1 | %check
// RUN: %build -ptx %s -o - | %check --check-prefix=PTX
// PTX: __assertfail
#include "Inputs/common.h"

#include <cuda.h>

__global__ void always_fails() { assert(threadIdx.x > 0); }

int main() {
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(always_fails));
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  std::printf("code %d\n", cuCtxSynchronize());
  // CHECK: unbound.cu:9: assertion failed: threadIdx.x > 0
  // CHECK: code 719
}
