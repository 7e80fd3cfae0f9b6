// Warp operations, barriers and cooperative groups, in any order of threads and in a debug build.
// RUN: %build -I%S/Inputs %s -o %t && %t | %check
// RUN: env CULPRIT_OPTIONS=seed=7 %t | %check
// RUN: %build -I%S/Inputs -G %s -o %t.debug && %t.debug | %check
#include "compare.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

constexpr unsigned everyone = ~0U;

/// Counts the threads for which `condition` holds, and names those for which it does not.
#define EXPECT(condition) ((condition) ? atomicAdd(passed, 1) : printf("line %d, thread %u\n", __LINE__, threadIdx.x))

// CHECK-NOT: line
// CHECK: shuffles: 448
__global__ void shuffles(int* passed) {
  const int lane = threadIdx.x % 32;
  EXPECT(__shfl_sync(everyone, lane * 3, 37) == 15);
  EXPECT(__shfl_sync(everyone, lane, 2, 4) == lane / 4 * 4 + 2);
  EXPECT(__shfl_up_sync(everyone, lane, 3, 16) == (lane % 16 < 3 ? lane : lane - 3));
  EXPECT(__shfl_down_sync(everyone, lane, 5, 8) == (lane % 8 > 2 ? lane : lane + 5));
  EXPECT(__shfl_xor_sync(everyone, lane + 0.25, 9) == (lane ^ 9) + 0.25);
  const unsigned half = lane < 16 ? 0xffffU : 0xffff0000U;
  EXPECT(__shfl_xor_sync(half, lane, 15) == (lane ^ 15));
  EXPECT(__shfl_xor_sync(everyone, lane, 8, 8) == (lane & ~8));
}

// CHECK-NEXT: votes: 320
__global__ void votes(int* passed) {
  const int lane = threadIdx.x % 32;
  int same = 0;
  EXPECT(__ballot_sync(everyone, lane % 4 == 1) == 0x22222222);
  EXPECT(__uni_sync(everyone, threadIdx.x < 48) == (threadIdx.x < 32));
  EXPECT(__match_any_sync(everyone, (long long)(lane / 8) << 40) == 0xffU << lane / 8 * 8);
  EXPECT(__match_all_sync(everyone, threadIdx.x / 32, &same) == everyone && same);
  EXPECT(__match_all_sync(everyone, lane, &same) == 0 && !same);
}

// CHECK-NEXT: departures: 40
__global__ void departures(int* passed) {
  if (threadIdx.x >= 20) return;
  EXPECT(__ballot_sync(everyone, true) == 0xfffff);
  __syncthreads();
  EXPECT(__syncthreads_count(threadIdx.x % 2) == 10);
}

// CHECK-NEXT: tiles: 256
__global__ void tiles(int* passed) {
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  const int rank = tile.thread_rank();
  EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == 28);
  EXPECT(cg::inclusive_scan(tile, 1) == rank + 1);
  EXPECT(tile.shfl(int(block.thread_rank()), 0) == int(tile.meta_group_rank() * 8));
  block.sync();
  EXPECT(cg::binary_partition(cg::tiled_partition<32>(block), rank < 3).size() == (rank < 3 ? 12 : 20));
}

// One lane counts for all that came with it, however many those are.
// CHECK-NEXT: coalesced: 22
__global__ void coalesced(int* passed) {
  if (threadIdx.x % 3 != 0) return;
  const cg::coalesced_group together = cg::coalesced_threads();
  if (together.thread_rank() == 0) atomicAdd(passed, together.size());
  together.sync();
}

// CHECK-NEXT: lockstep: 32
__global__ void lockstep(int* passed) {
  __shared__ volatile int values[64];
  values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (int step = 32; step > 0; step /= 2) values[threadIdx.x] += values[threadIdx.x + step];
  __syncwarp();
  EXPECT(values[0] == 2016);
}

void run(const char* name, void (*kernel)(int*)) {
  int* passed = managed<int>(1);
  kernel<<<1, 64>>>(passed);
  cudaDeviceSynchronize();
  std::printf("%s: %d\n", name, *passed);
}

int main() {
  run("shuffles", shuffles);
  run("votes", votes);
  run("departures", departures);
  run("tiles", tiles);
  run("coalesced", coalesced);
  run("lockstep", lockstep);
}
