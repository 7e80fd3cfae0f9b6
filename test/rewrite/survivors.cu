// Kernels that look as if they wait, and that a thread may leave all the same.
// RUN: %culprit sites %s | %check --implicit-check-not "ends the context"
// CHECK-COUNT-9: the GPU survives
#include <cassert>
#include <cooperative_groups.h>

__global__ void barriers(int n) { assert(n); __syncthreads(); __syncwarp(); n = __shfl_down_sync(~0U, n, 1); }

__global__ void retries(int* p) {
  assert(p);
  int old = *p, assumed;
  do {
    assumed = old;
    old = atomicCAS(p, assumed, assumed * 3);
  } while (assumed != old);
}

__global__ void work_queue(int* next, int* items, int count) {
  for (int item; (item = atomicAdd(next, 1)) < count;) assert(items[item]);
}

__global__ void work_queue_with_break(int* next, int* items, int count) {
  while (true) {
    const int item = atomicAdd(next, 1);
    if (item >= count) break;
    assert(items[item]);
  }
}

__global__ void sleeps(long long ticks) {
  assert(ticks > 0);
  for (const long long start = clock64(); clock64() - start < ticks;) {}
}

__global__ void reduces(volatile int* cells) {
  assert(cells);
  for (int step = 16; step > 0; step /= 2) cells[threadIdx.x] = cells[threadIdx.x] + cells[threadIdx.x + step];
}

__global__ void warp_tile(int n) {
  assert(n);
  cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block()).sync();
}

__device__ int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
__global__ void calls_the_toolkit(int n) { assert(depth(n)); printf("%f", sinf(n)); free(malloc(4)); }

__global__ void plain_assembly(int n) { assert(n); asm volatile("bar.sync 0;"); }
