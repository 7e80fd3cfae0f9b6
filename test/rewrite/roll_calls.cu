// Which barriers and warp operations get a roll call. No kernel here loses the context.
// RUN: %rewritten %s -std=c++17 -arch=sm_90 > %t.cu
// RUN: %check --implicit-check-not CULPRIT_BARRIER --implicit-check-not CULPRIT_WARP --implicit-check-not CULPRIT_WHOLE --implicit-check-not CULPRIT_VOTING < %t.cu
// RUN: %culprit sites %s -std=c++17 -arch=sm_90 | not grep "ends the context"
// RUN: %compiles %s -std=c++17 -arch=sm_90
#include <cassert>
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

namespace cg = cooperative_groups;
__shared__ int cell, cells[128];

// What is only data needs none.

// CHECK-LABEL: void sums(
__global__ void sums(int* out, int value) {
  assert(value > 0);
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  cells[threadIdx.x] = value;
  for (int step = 64; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step && cells[threadIdx.x + step] > cells[threadIdx.x]) cells[threadIdx.x] = cells[threadIdx.x + step];
  }
  out[threadIdx.x] = cells[0];
}

// CHECK-LABEL: void sums_in_a_library(
__global__ void sums_in_a_library(float* out, float value) {
  __shared__ cub::BlockReduce<float, 128>::TempStorage scratch;
  assert(value > 0);
  value = cub::BlockReduce<float, 128>(scratch).Sum(value);
  if (threadIdx.x == 0) *out = value;
}

__device__ const int& larger(const int& a, const int& b) { return a < b ? b : a; }
// CHECK-LABEL: void chooses_a_reference(
__global__ void chooses_a_reference(int* out, int value) {
  assert(value > 0);
  *out = larger(value, __shfl_xor_sync(~0u, value, 1));
}

// CHECK-LABEL: void fails_last(
__global__ void fails_last(int* out, int row) {
  if (threadIdx.x == 0) cell = row;
  __syncthreads();
  assert(out[cell] > 0);
}

// CHECK-LABEL: void counts_among_the_active(
__global__ void counts_among_the_active(int* out, int* count) {
  assert(out);
  const unsigned lanes = __activemask(), leader = __ffs(lanes) - 1;
  const int first = threadIdx.x % 32 == leader ? atomicAdd(count, __popc(lanes)) : 0;
  out[__shfl_sync(lanes, first, leader) + __popc(lanes << (32 - threadIdx.x % 32))] = 1;
}

// An address, by each way that a value can travel.

#define SHARE(value) assert(value > 0); if (threadIdx.x == 0) cell = value

// CHECK-LABEL: void index_of(
// CHECK-SAME: CULPRIT_BARRIER(__syncthreads())
__global__ void index_of(int* out, int row) { SHARE(row); __syncthreads(); out[cell] = 1; }
// CHECK-LABEL: void by_group(
// CHECK-SAME: CULPRIT_BARRIER(cg::this_thread_block().sync())
__global__ void by_group(int* out, int row) { SHARE(row); cg::this_thread_block().sync(); out[cell] = 1; }
// CHECK-LABEL: void by_warp_barrier(
// CHECK-SAME: CULPRIT_WHOLE_WARP_BARRIER(__syncwarp())
__global__ void by_warp_barrier(int* out, int row) { SHARE(row); __syncwarp(); out[cell] = 1; }
// CHECK-LABEL: void by_shuffle(
// CHECK-SAME: CULPRIT_WARP_OPERATION(__shfl_sync(CULPRIT_LANES(~0u), row, 0))
__global__ void by_shuffle(int* out, int row) { assert(row > 0); out[__shfl_sync(~0u, row, 0)] = 1; }
// CHECK-LABEL: void by_voted_mask(
// CHECK-SAME: CULPRIT_WARP_OPERATION(__ballot_sync({{.*}} CULPRIT_WARP_BARRIER(__syncwarp(CULPRIT_LANES(
__global__ void by_voted_mask(int* out, int n) { SHARE(n); const unsigned lanes = __ballot_sync(~0u, 1); __syncwarp(lanes); out[cell] = 1; }
// CHECK-LABEL: void by_shuffle_as_barrier(
// CHECK-SAME: CULPRIT_WARP_OPERATION
__global__ void by_shuffle_as_barrier(int* out, int row) { SHARE(row); *out = __shfl_sync(~0u, 1, 0); out[cell] = 1; }
// CHECK-LABEL: void by_other_branch(
// CHECK-SAME: CULPRIT_WHOLE_WARP_BARRIER(__syncwarp()); out
__global__ void by_other_branch(int* out, int n) { if (threadIdx.x) { __syncwarp(); out[cell] = 1; } else { SHARE(n); __syncwarp(); } }
// CHECK-LABEL: void by_free(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_free(char* heap, int n) { SHARE(n); __syncthreads(); free(heap + cell); }
// CHECK-LABEL: void by_surface(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_surface(cudaSurfaceObject_t out, int n) { SHARE(n); __syncthreads(); surf1Dwrite(1, out, cell); }
// CHECK-LABEL: void by_global_memory(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_global_memory(int* out, int* rows) { assert(out); rows[threadIdx.x] = 1; __syncthreads(); out[*rows] = 1; }
// CHECK-LABEL: void by_branch(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_branch(int* out, int row) { SHARE(row); __syncthreads(); if (cell) row = 9; out[row] = 1; }
// CHECK-LABEL: void by_limit(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_limit(int* out, int n) { SHARE(n); __syncthreads(); if (threadIdx.x >= cell) return; out[threadIdx.x] = 1; }
// CHECK-LABEL: void by_atomic(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_atomic(int* out, int row) { SHARE(row); __syncthreads(); out[atomicAdd(&cell, 1)] = 1; }
// CHECK-LABEL: void by_size(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_size(int* out, int n) { SHARE(n); __syncthreads(); memset(out, 0, cell); }
// Only Clang takes this function in device code, so nvcc is not shown it.
#ifdef CULPRIT_SCANNING
// CHECK-LABEL: void by_size_of_a_builtin(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_size_of_a_builtin(int* out, int n) { SHARE(n); __syncthreads(); __builtin_memmove(out, out + 1, cell); }
#endif
// CHECK-LABEL: void by_assembly(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_assembly(int* out, int n) { SHARE(n); __syncthreads(); asm("st.global.u32 [%0], 1;" ::"l"(out + cell)); }
// CHECK-LABEL: void by_lambda(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_lambda(int* out, int n) { SHARE(n); __syncthreads(); [&] { n = cell; }(); [=] { out[n] = 1; }(); }
// CHECK-LABEL: void by_next_round(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_next_round(int* out, int n) { for (int i = 0; i < 9; ++i) { __syncthreads(); out[cell] = 1; SHARE(n); } }

struct view {
  const int* source;
  int* out;
  __device__ void get(int& result) const { result = *source; }
  __device__ ~view() { int row; get(row); out[row] = 1; }
};
// CHECK-LABEL: void by_class(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_class(int* out, int row) { const view seen{&cell, out}; SHARE(row); __syncthreads(); }

__device__ void mark(int* out, int row) { out[row] = 1; }
__device__ void apply(void (*action)(int*, int), int* out) { action(out, cell); }
// CHECK-LABEL: void by_pointer(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void by_pointer(int* out, int row) { SHARE(row); __syncthreads(); apply(mark, out); }

// The barrier that comes after a library's makes up for it.
// CHECK-LABEL: void after_a_library(
// CHECK: CULPRIT_BARRIER
__global__ void after_a_library(int* out, int count) {
  __shared__ cub::BlockScan<int, 128>::TempStorage scratch;
  assert(count > 0);
  cub::BlockScan<int, 128>(scratch).ExclusiveSum(count, count);
  __syncthreads();
  out[count] = 1;
}

// The end of a loop.

// CHECK-LABEL: void counted(
// CHECK-SAME: CULPRIT_VOTING_BARRIER(__syncthreads_count(n))
__global__ void counted(int n) { assert(n); while (__syncthreads_count(n)) --n; }
// CHECK-LABEL: void broken_off(
// CHECK-SAME: CULPRIT_WARP_OPERATION(__all_sync(
__global__ void broken_off(int n) { assert(n); for (;; --n) if (__all_sync(~0u, n < 0)) break; }
__device__ int descend(int n) { return n > 0 ? descend(n - 1) + 1 : 0; }
// CHECK-LABEL: void recursive(
// CHECK-SAME: CULPRIT_BARRIER
__global__ void recursive(int* out, int n) { SHARE(n); __syncthreads(); *out = descend(cell); }

// A survivor must not fail a check of its own before the first failure is recorded.
// CHECK-LABEL: void fails_in_turn(
// CHECK-SAME: CULPRIT_WARP_OPERATION
__global__ void fails_in_turn(int n) { assert(n > 0); n = __shfl_sync(~0u, n, 0); assert(n > 0); }
