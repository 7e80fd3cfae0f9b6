// RUN: %rewritten %s | %check
// RUN: %culprit sites %s | %expect SITES --implicit-check-not "assert in"
// RUN: %culprit sites %s -DNDEBUG | %expect OFF
// RUN: %culprit --keep-asserts sites %s -DNDEBUG | %expect SITES --implicit-check-not "compiled out"
// RUN: %compiles %s
#include <cassert>
#include <culprit/macros.h>

__global__ void kernel(int n) {
  // SITES: asserts.cu:[[#@LINE+3]]:3: assert in kernel: n < 4
  // OFF: assert in kernel: n < 4 (compiled out)
  // CHECK: culprit_assert_{{[0-9]+}}(n <
  assert(n <
         4);
  // SITES: assert in kernel: n != 1
  // OFF: assert in kernel: n != 1{{$}}
  // CHECK: culprit_assert_{{[0-9]+}}(n != 1, "%d", n);
  CULPRIT_ASSERT(n != 1, "%d", n);
  // SITES: asserts.cu:[[#@LINE+1]]:15: assert in kernel
  if (n == 2) CULPRIT_FAIL("two");
}

// SITES: assert in twice: n > 0
template <class T> __host__ __device__ T twice(T n) { return assert(n > 0), 2 * n; }
__global__ void instantiates(float* out) { *out = twice(*out) + twice(3); }

// CHECK: void on_host(int n) { assert(n); }
void on_host(int n) { assert(n); }
