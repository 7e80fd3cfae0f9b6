// A functor's failure in a kernel that Thrust launches and waits for.
// RUN: %build --extended-lambda %s -o %t && %t 2>&1 | %check
// RUN: %culprit sites --extended-lambda %s | %check --check-prefix=SITES
#include "Inputs/common.h"

#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/transform_reduce.h>

int sum_below(const thrust::device_vector<int>& values, int limit) {
  const auto checked = [=] __host__ __device__(int value) {
    assert(value < limit);
    return 1;
  };
  return thrust::transform_reduce(values.begin(), values.end(), checked, 0, thrust::plus<int>());
}

int main() {
  thrust::device_vector<int> values(1000);
  thrust::sequence(values.begin(), values.end());
  // Thrust was not rewritten, so it gets the code, and throws its own exception.
  show("bad", [&] { sum_below(values, 999); });
  // CHECK: culprit: {{.*}}library_kernels.cu:12: assertion failed: value < limit
  // CHECK: value = 999
  // CHECK: the GPU is still usable
  // CHECK: bad: {{.*}}cudaErrorAssert
  std::printf("sum %d\n", sum_below(values, 1000));
  // CHECK: sum 1000
}
// SITES: library_kernels.cu:12:{{.*}}assert
