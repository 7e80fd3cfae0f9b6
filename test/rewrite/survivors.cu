// Kernels that look as if they wait, and that a thread may leave all the same.
// RUN: %culprit sites %s | %check --implicit-check-not "ends the context"
// CHECK-COUNT-14: the GPU survives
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

__global__ void until_told(const int* in) {
  __shared__ int more;
  assert(in);
  do {
    __syncthreads();
    if (threadIdx.x == 0) more = *in++;
    __syncthreads();
  } while (more);
}

// Calls whose targets are known.
using operation = float (*)(float);
__device__ float twice(float x) { return 2 * x; }
__device__ float half_of(float x) { return x / 2; }
__device__ float apply(operation action, float x) { return action(x); }

template <operation Action> __global__ void by_template(float* p) { assert(p); *p = Action(*p); }
template __global__ void by_template<twice>(float*);
__global__ void by_constant(float* p) { constexpr operation action = twice; assert(p); *p = action(*p); }
__global__ void by_argument(float* p) { assert(p); *p = apply([](float x) { return -x; }, apply(twice, *p)); }
__global__ void by_choice(float* p, bool up) { operation action = up ? twice : half_of; assert(p); *p = action(*p); }
