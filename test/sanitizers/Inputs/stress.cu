// The scenarios of run/threads.cu, and every kind of failure at once. A sanitizer's finding fails its scenario.
#include "threads.h"

// nvcc's launch stub writes a static variable of its own on every call.
extern "C" const char* __tsan_default_suppressions() { return "race:__device_stub_"; }

__global__ void formats(int n) { CULPRIT_FAIL("%s %*d", "number", n, n); }
__global__ void throws(int n) { throw n; }
__global__ void overruns(int* cells, int n) { cells[n] = 1; }

/// Each thread has a stream of its own, since a wait that covers another thread's launch is told of its failure too.
template <class Body> auto repeated(Body body) {
  return [=] {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int round = 1; round <= 30; ++round) body(stream, round);
    cudaStreamDestroy(stream);
  };
}

void format(cudaStream_t stream, int n) {
  RAISED(assertion_error, formats<<<3, 3, 0, stream>>>(n * 50); culprit::check(stream));
}

void throw_number(cudaStream_t stream, int n) {
  EXPECT_EQ(THROWN(int, throws<<<1, 1, 0, stream>>>(n); culprit::check(stream)), n);
}

void ask_for_no_device(cudaStream_t, int) { RAISED(device_not_found, cudaSetDevice(99)); }

void overrun(cudaStream_t stream, int n) {
  int* cells = nullptr;
  cudaMallocAsync(&cells, n * sizeof(int), stream);
  EXPECT_EQ(RAISED(bounds_error, overruns<<<1, 1, 0, stream>>>(cells, n); culprit::check(stream)).extent, n);
  cudaFreeAsync(cells, stream);
}

SCENARIO(every_kind_of_failure) {
  in_parallel(repeated(format), repeated(throw_number), repeated(ask_for_no_device), repeated(overrun));
}
