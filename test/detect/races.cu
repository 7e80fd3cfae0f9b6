// detect=race: barriers, warp operations and accesses of every width. The seed changes no verdict.
// RUN: %scenarios %s -o %t
// RUN: %detect=race %t | FileCheck %s --check-prefixes CHECK,NATURAL
// RUN: %detect=all:seed=5:check=deferred %t | FileCheck %s
// RUN: %detect=uninit,memory %t | not grep _error
#include "findings.h"

// CHECK: with barrier: fine
// NATURAL: without barrier: race_error at [[#@LINE+14]] and [[#@LINE+12]]
// NATURAL-NEXT: races.cu:[[#@LINE+13]]: race: nothing orders this read and another thread's write
// NATURAL-NEXT: out[threadIdx.x] = tile[
// NATURAL-NEXT: thread (32,0,0) of block (0,0,0) made the read of 4 bytes at {{.*}}races.cu:[[#@LINE+11]]
// NATURAL-NEXT: thread (0,0,0) of block (0,0,0) made the earlier write at {{.*}}races.cu:[[#@LINE+8]]
// NATURAL-NEXT: at offset 0 of the shared variable 'tile', which has 256 bytes
// NATURAL-NEXT: in kernel pass_on, block (0,0,0), thread (32,0,0)
// NATURAL-NEXT: launched at {{.*}}races.cu:
// NATURAL: the GPU is still usable
// NATURAL-NEXT: hint: put __syncthreads() between the two
__global__ void pass_on(int* out, bool waits) {
  __shared__ int tile[64];
  if (threadIdx.x < 32) tile[threadIdx.x] = blockIdx.x + threadIdx.x;
  if (waits) __syncthreads();
  if (threadIdx.x >= 32) out[threadIdx.x] = tile[threadIdx.x - 32];
}

// CHECK: blocks: race_error at [[#@LINE+2]] and [[#@LINE+2]]
// CHECK: of the allocation at 0x{{[0-9a-f]+}} (the kernel's argument 2), which has 4 bytes
__global__ void count(int, int* total) { __syncthreads(), *total += 1; }

// CHECK: variable: race_error at [[#@LINE+3]] and [[#@LINE+3]]
// CHECK: of the variable 'winner'
__device__ int winner;
__global__ void claim() { winner = threadIdx.x; }

// CHECK: exempt: fine
__global__ void raise_flag(int* flag) { *flag = 1; } // culprit: off

// CHECK: bytes: fine
// CHECK: byte and word: race_error
__global__ void write_bytes(char* out, bool reads_word) {
  if (threadIdx.x == 0 && reads_word) out[64] = *reinterpret_cast<int*>(out) != 7;
  if (threadIdx.x != 0) out[threadIdx.x] = 1;
}

// CHECK: vector: race_error
__global__ void overlap(float4* out) {
  if (threadIdx.x == 0) *out = {1, 2, 3, 4};
  if (threadIdx.x == 1) out[1].x = out->w;
}

// CHECK: whole warp: fine
// CHECK: half warps: fine
// CHECK: across halves: race_error
// CHECK: across warps: race_error
__global__ void swap_in_warp(int* out, bool by_halves, int distance) {
  __shared__ int slots[64];
  slots[threadIdx.x] = threadIdx.x;
  __syncwarp(by_halves ? 0xffffu << (threadIdx.x & 16) : ~0u);
  out[threadIdx.x] = slots[threadIdx.x ^ distance];
}

// CHECK: lockstep: race_error
// CHECK: hint: a warp's lanes do not run in step
__global__ void in_lockstep(int* out) {
  __shared__ volatile int sums[32];
  sums[threadIdx.x] = 1;
  __syncwarp();
  if (threadIdx.x < 16) sums[threadIdx.x] += sums[threadIdx.x + 16], sums[threadIdx.x] += sums[threadIdx.x + 8];
  out[threadIdx.x] = 0;
}

// The reader that matters is neither the first nor the last.
// CHECK: many readers: race_error
__global__ void overwrite(int* value, int* out) {
  if (threadIdx.x < 33 || threadIdx.x == 95) out[threadIdx.x] = *value;
  __syncwarp();
  if (threadIdx.x == 0) *value = 1;
}

// Consecutive threads that take consecutive elements are checked as a range, which must hide nothing.
// CHECK: shift: fine
// CHECK: shift in place: race_error
// CHECK: written twice: race_error
// CHECK: late write: race_error
__global__ void shift(double* out, const double* in, unsigned period, double* late) {
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  out[own % period] = in[own + 1];
  if (late && own == 1900) *late = 1;
}

// CHECK: launches: fine
// CHECK: graph: race_error
// CHECK: graph: race_error
int main() {
  int* const out = zeros(128);
  SCENARIO("with barrier", pass_on<<<1, 64>>>(out, true));
  SCENARIO("without barrier", pass_on<<<1, 64>>>(out, false));
  SCENARIO("blocks", count<<<2, 1>>>(0, zeros(1)));
  SCENARIO("variable", claim<<<1, 2>>>());
  SCENARIO("exempt", raise_flag<<<4, 64>>>(out));
  SCENARIO("bytes", write_bytes<<<1, 64>>>(zeros<char>(65), false));
  SCENARIO("byte and word", write_bytes<<<1, 4>>>(zeros<char>(65), true));
  SCENARIO("vector", overlap<<<1, 2>>>(zeros<float4>(2)));
  SCENARIO("whole warp", swap_in_warp<<<1, 64>>>(out, false, 16));
  SCENARIO("half warps", swap_in_warp<<<1, 64>>>(out, true, 8));
  SCENARIO("across halves", swap_in_warp<<<1, 64>>>(out, true, 16));
  SCENARIO("across warps", swap_in_warp<<<1, 64>>>(out, false, 32));
  SCENARIO("lockstep", in_lockstep<<<1, 32>>>(out));
  SCENARIO("many readers", overwrite<<<1, 96>>>(zeros(1), out));
  double *const from = zeros<double>(2049), *const to = zeros<double>(2048);
  SCENARIO("shift", shift<<<4, 512>>>(to, from, 2048, nullptr));
  SCENARIO("shift in place", shift<<<4, 512>>>(from, from, 2048, nullptr));
  SCENARIO("written twice", shift<<<4, 512>>>(to, from, 2040, nullptr));
  SCENARIO("late write", shift<<<4, 512>>>(to, from, 2048, from + 1800));
  SCENARIO("launches", count<<<1, 1>>>(0, out), count<<<1, 1>>>(0, out));

  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  count<<<2, 1, 0, cudaStreamPerThread>>>(0, out);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&ready, graph);
  for (int replay = 0; replay < 2; ++replay) SCENARIO("graph", cudaGraphLaunch(ready, cudaStreamPerThread));
}
