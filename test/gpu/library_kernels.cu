// A functor's failure in a kernel that Thrust launches and waits for.
// RUN: %build --extended-lambda -g %s -o %t && %t 2>&1 | %check --check-prefixes=CHECK,LINES
// RUN: %build --extended-lambda -O3 %s -o %t && %t 2>&1 | %check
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
  // CHECK: culprit: {{.*}}library_kernels.cu:13: assertion failed: value < limit
  // CHECK: value = 999
  // CHECK: the GPU is still usable
  // CHECK: bad: {{.*}}cudaErrorAssert: device-side assert triggered; the last failure on this thread was:
  // CHECK-NEXT: library_kernels.cu:13: assertion failed: value < limit
  // CHECK: value = 999
  // LINES: noticed later, in these host calls, innermost first:
  // LINES-NEXT: calls in {{.*}}Thrust
  // LINES-NEXT: sum_below at {{.*}}library_kernels.cu:16
  try {
    sum_below(values, 0);
  } catch (const thrust::system_error& error) {
    std::printf("code %d, line %u\n", error.code().value(), culprit::last_report().line);
  }
  // CHECK: code 710, line 13
  std::printf("sum %d\n", sum_below(values, 1000));
  // CHECK: sum 1000
}
// SITES: library_kernels.cu:13:{{.*}}assert
