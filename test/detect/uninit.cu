// detect=uninit: an undefined value may be copied anywhere, and is reported where it is first computed with.
// RUN: %scenarios %s -o %t && %detect=uninit %t | FileCheck %s
// RUN: %scenarios -G %s -o %t.debug && %detect=all %t.debug | FileCheck %s
#include "findings.h"

#include <cuda_fp16.h>

// CHECK: half written: uninitialized_error at [[#@LINE+7]]
// CHECK-NEXT: use of a value that nobody wrote
// CHECK: it was read at {{.*}}uninit.cu:[[#@LINE+4]], from offset 16 of the allocation at {{.*}} (the kernel's argument 2)
// CHECK: all written: fine
// CHECK: managed: fine
__global__ void twice(int* out, const int* in) {
  const int value = in[threadIdx.x];
  out[threadIdx.x] = value * 2;
}

// CHECK: copied: fine
// CHECK: copy used: uninitialized_error
// CHECK: host's copy used: uninitialized_error
__global__ void copy(int* out, const int* in) {
  __shared__ int stage[8];
  stage[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = __shfl_xor_sync(0xff, stage[7 - threadIdx.x], 1);
}

struct alignas(8) padded {
  char tag;
  short count;
  unsigned low : 3, high : 4, unset : 1;
};

// CHECK: padding: fine
__global__ void set_fields(padded* out) { out->tag = 1, out->count = 2, out->low = 3, out->high = 4; }
__global__ void use_fields(int* out, padded* records) {
  const padded copy = records[1] = records[0];
  *out = copy.tag + copy.count + copy.low + copy.high;
}

// CHECK: dropped: fine
__global__ void scale_some(float* out, const float* in, unsigned count) {
  const float scaled = in[threadIdx.x] * 3;
  out[threadIdx.x] = threadIdx.x < count ? scaled : 0;
}

// nvcc makes both comparisons, whatever the first says.
// CHECK: guarded: fine
__global__ void mark_positive(int* out, const int* in, unsigned count) {
  const int value = in[threadIdx.x];
  if (threadIdx.x < count && value > 0) out[threadIdx.x] = 1;
  if (threadIdx.x >= count || value < 5) out[8 + threadIdx.x] = 2;
}

// CHECK: odd tail: fine
__global__ void square_pair(float* out, const __half2* in) { *out = __low2float(__hmul2(*in, *in)); }

// CHECK: accumulator: uninitialized_error at [[#@LINE+4]]
// CHECK: of the shared variable 'sums'
__global__ void accumulate(float* out) {
  __shared__ float sums[32];
  sums[threadIdx.x] += threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) *out = sums[5];
}

// What an earlier block left in shared memory does not count.
// CHECK: second block: uninitialized_error
// CHECK: block (1,0,0)
__global__ void reuse(int* out) {
  extern __shared__ int left[];
  if (blockIdx.x == 0) left[0] = 1;
  __syncthreads();
  out[blockIdx.x] = left[0] + 1;
}

// CHECK: index: uninitialized_error at [[#@LINE+1]]
__global__ void gather(int* out, const int* indices) { out[indices[0]] = 1; }

// CHECK: counter: uninitialized_error at [[#@LINE+1]]
__global__ void count(int* total) { atomicAdd(total, 1); }

// CHECK: exchange: fine
__global__ void set(int* flag) { atomicExch(flag, 1); }

// CHECK: through a call: uninitialized_error at [[#@LINE+1]]
__device__ __noinline__ int halve(int value) { return value / 2; }
__global__ void call(int* out, const int* in) { *out = halve(*in); }

// CHECK: heap: uninitialized_error
__global__ void from_heap(int* out) { *out = static_cast<volatile int*>(malloc(8))[1] + 1; }

// CHECK: exempt: fine
__global__ void stir(int* out, const int* noise) { *out = *noise * 7; } // culprit: off

int main() {
  int *const out = zeros(8), *const half = unwritten(8), *const copied = unwritten(8), *managed = nullptr;
  cudaMemset(half, 0, 4 * sizeof(int));
  cudaMallocManaged(&managed, 8 * sizeof(int));
  std::memset(managed, 0, 8 * sizeof(int));
  SCENARIO("half written", twice<<<1, 8>>>(out, half));
  SCENARIO("all written", twice<<<1, 4>>>(out, half));
  SCENARIO("managed", twice<<<1, 8>>>(out, managed));
  SCENARIO("copied", copy<<<1, 8>>>(copied, half));
  SCENARIO("copy used", twice<<<1, 1>>>(out, copied));
  cudaMemcpy(copied, half + 3, 2 * sizeof(int), cudaMemcpyDeviceToDevice);
  SCENARIO("host's copy used", twice<<<1, 2>>>(out, copied));
  padded* const records = unwritten<padded>(2);
  SCENARIO("padding", set_fields<<<1, 1>>>(records), use_fields<<<1, 1>>>(out, records));
  SCENARIO("dropped", scale_some<<<1, 8>>>(zeros<float>(8), reinterpret_cast<float*>(half), 4));
  SCENARIO("guarded", mark_positive<<<1, 8>>>(zeros(16), half, 4));
  __half2* const pair = unwritten<__half2>(1);
  cudaMemset(pair, 0, sizeof(__half));
  SCENARIO("odd tail", square_pair<<<1, 1>>>(zeros<float>(1), pair));
  SCENARIO("accumulator", accumulate<<<1, 32>>>(zeros<float>(1)));
  SCENARIO("second block", reuse<<<2, 1, 4>>>(out));
  SCENARIO("index", gather<<<1, 1>>>(out, unwritten(1)));
  SCENARIO("counter", count<<<1, 1>>>(unwritten(1)));
  SCENARIO("exchange", set<<<1, 1>>>(unwritten(1)));
  SCENARIO("through a call", call<<<1, 1>>>(out, unwritten(1)));
  SCENARIO("heap", from_heap<<<1, 1>>>(out));
  SCENARIO("exempt", stir<<<1, 1>>>(out, unwritten(1)));
}
