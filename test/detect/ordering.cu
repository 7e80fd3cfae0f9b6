// detect=race: what fences and atomics order, and how far their scopes reach.
// RUN: %scenarios %s -o %t
// RUN: %detect=all %t | FileCheck %s
// RUN: %detect=race:seed=2 %t | FileCheck %s
// RUN: %scenarios -G %s -o %t.debug && %detect=all %t.debug | FileCheck %s
#include "findings.h"

#include <cooperative_groups.h>
#include <cuda/atomic>

enum scope { none, block, device };

__device__ void fence(scope reach) {
  if (reach == block) __threadfence_block();
  if (reach == device) __threadfence();
}

/// Thread 0 of the grid writes, and the last one reads.
template <class Data> __global__ void hand_over(Data* data, int* flag, scope before, scope atomic, scope after) {
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  if (own == 0) {
    data[0] = 1;
    fence(before);
    atomic == block ? atomicExch_block(flag, 1) : atomicExch(flag, 1);
  } else if (own == gridDim.x * blockDim.x - 1) {
    while ((atomic == block ? atomicAdd_block(flag, 0) : atomicAdd(flag, 0)) == 0) {}
    fence(after);
    data[1] = data[0];
  }
}

__global__ void poll_volatile(int* data, volatile int* flag) {
  if (blockIdx.x == 1) data[0] = 1, __threadfence(), *flag = 1;
  if (blockIdx.x != 0) return;
  while (*flag == 0) {}
  __threadfence();
  data[1] = data[0];
}

__global__ void with_orders(int* data, int* word, cuda::memory_order store, cuda::memory_order load) {
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(*word);
  if (blockIdx.x == 0) data[0] = 1, flag.store(1, store);
  if (blockIdx.x == 0) return;
  while (flag.load(load) == 0) {}
  data[1] = data[0];
}

__global__ void locked(int* total, int* lock, bool writes_after) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  if (!writes_after) *total += 1;
  __threadfence();
  if (blockIdx.x % 2 == 0) atomicExch(lock, 0);
  if (blockIdx.x % 2 != 0) *static_cast<volatile int*>(lock) = 0;
  if (writes_after) *total += 1;
}

/// Every thread writes, and one of each block signals for them.
__global__ void last_block_sums(int* parts, unsigned* done, int* out) {
  __shared__ bool is_last;
  parts[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(done, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  if (threadIdx.x == 0) *done = 0;
  __threadfence();
  for (unsigned b = 0; b < gridDim.x; ++b) out[threadIdx.x] += parts[b * blockDim.x + (threadIdx.x + 40) % blockDim.x];
}

__global__ void across_grid(int* data, int* out) {
  data[blockIdx.x * 64 + threadIdx.x] = 1;
  cooperative_groups::this_grid().sync();
  out[blockIdx.x * 64 + threadIdx.x] = data[(blockIdx.x + 1) % gridDim.x * 64 + 63 - threadIdx.x];
}

__global__ void wide_tile(int* out) {
  __shared__ cooperative_groups::block_tile_memory<128> scratch;
  const auto tile = cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block(scratch));
  out[threadIdx.x] = tile.shfl(threadIdx.x, 40) + tile.any(threadIdx.x == 3);
}

__global__ void guarded_max(int* best) {
  if (*best <= static_cast<int>(threadIdx.x)) atomicMax(best, threadIdx.x);
}

__global__ void multiply(int* product) {
  for (int seen = *product, assumed = ~seen; seen != assumed;) assumed = seen, seen = atomicCAS(product, assumed, assumed * 3 + 1);
}

__global__ void lose_updates(volatile int* total) { *total += 1; }

int main() {
  // CHECK: fences: fine
  SCENARIO("fences", hand_over<<<2, 1>>>(zeros(2), zeros(1), device, device, device));
  // CHECK: no first fence: race_error
  SCENARIO("no first fence", hand_over<volatile int><<<2, 1>>>(zeros(2), zeros(1), none, device, device));
  // CHECK: no second fence: race_error
  SCENARIO("no second fence", hand_over<<<2, 1>>>(zeros(2), zeros(1), device, device, none));
  // CHECK: volatile data needs no second fence: fine
  SCENARIO("volatile data needs no second fence", hand_over<volatile int><<<2, 1>>>(zeros(2), zeros(1), device, device, none));
  // CHECK: narrow first fence: race_error
  SCENARIO("narrow first fence", hand_over<<<2, 1>>>(zeros(2), zeros(1), block, device, device));
  // CHECK: narrow second fence: race_error
  SCENARIO("narrow second fence", hand_over<<<2, 1>>>(zeros(2), zeros(1), device, device, block));
  // CHECK: narrow atomic: race_error
  // CHECK: block-scoped atomic
  SCENARIO("narrow atomic", hand_over<<<2, 1>>>(zeros(2), zeros(1), device, block, device));
  // CHECK: in one block: fine
  SCENARIO("in one block", hand_over<<<1, 64>>>(zeros(2), zeros(1), block, block, block));
  // CHECK: volatile flag: fine
  SCENARIO("volatile flag", poll_volatile<<<2, 1>>>(zeros(2), zeros(1)));
  // CHECK: release and acquire: fine
  SCENARIO("release and acquire", with_orders<<<2, 1>>>(zeros(2), zeros(1), cuda::memory_order_release, cuda::memory_order_acquire));
  // CHECK: relaxed: race_error
  SCENARIO("relaxed", with_orders<<<2, 1>>>(zeros(2), zeros(1), cuda::memory_order_relaxed, cuda::memory_order_relaxed));
  // CHECK: lock: fine
  SCENARIO("lock", locked<<<20, 40>>>(zeros(1), zeros(1), false));
  // CHECK: outside the lock: race_error
  SCENARIO("outside the lock", locked<<<2, 1>>>(zeros(1), zeros(1), true));
  // CHECK: last block: fine
  SCENARIO("last block", last_block_sums<<<300, 64>>>(unwritten(300 * 64), zeros<unsigned>(1), zeros(64)));
  // CHECK: grid sync: fine
  int *data = unwritten(256), *out = unwritten(256);
  void* arguments[] = {&data, &out};
  SCENARIO("grid sync", cudaLaunchCooperativeKernel(across_grid, 4, 64, arguments));
  // CHECK: wide tile: fine
  SCENARIO("wide tile", wide_tile<<<1, 128>>>(out));
  // CHECK: plain guard: race_error
  SCENARIO("plain guard", guarded_max<<<1, 8>>>(zeros(1)));
  // CHECK: first guess: fine
  SCENARIO("first guess", multiply<<<2, 8>>>(zeros(1)));
  // CHECK: volatile counter: race_error
  SCENARIO("volatile counter", lose_updates<<<2, 1>>>(zeros(1)));
}
