// The scenarios of run/threads.cu, and every kind of failure at once. A sanitizer's finding fails its scenario.
#include "threads.h"

// nvcc's launch stub writes a static variable of its own on every call.
extern "C" const char* __tsan_default_suppressions() { return "race:__device_stub_"; }

__global__ void formats(int n) { CULPRIT_FAIL("%s %*d", "number", n, n); }
__global__ void throws(int n) { throw n; }
__global__ void overruns(int* cells, int n) { cells[n] = 1; }

template <class Body> auto repeated(Body body) {
  return [=] {
    for (int round = 1; round <= 30; ++round) body(round);
  };
}

void overrun(int n) {
  int* cells = nullptr;
  cudaMalloc(&cells, n * sizeof(int));
  EXPECT_EQ(RAISED(bounds_error, overruns<<<1, 1>>>(cells, n); culprit::check()).extent, n);
  cudaFree(cells);
}

SCENARIO(every_kind_of_failure) {
  in_parallel(repeated([](int n) { RAISED(assertion_error, formats<<<3, 3>>>(n * 50); culprit::check()); }),
              repeated([](int n) { EXPECT_EQ(THROWN(int, throws<<<1, 1>>>(n); culprit::check()), n); }),
              repeated([](int) { RAISED(device_not_found, cudaSetDevice(99)); }), repeated(overrun));
}
