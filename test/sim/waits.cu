// Threads that wait for one another through memory: in a block, across blocks and streams, and with the host.
// RUN: %build -I%S/Inputs %s -o %t
// RUN: env CULPRIT_OPTIONS=check=deferred %t | %check
// RUN: env CULPRIT_OPTIONS=check=deferred:seed=3 %t | %check
#include "compare.h"

#include <cooperative_groups.h>

__global__ void locked_count(int* lock, volatile int* count) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *count = *count + 1;
  __threadfence();
  atomicExch(lock, 0);
}

/// Each block waits for the one after it.
__global__ void chain(volatile int* depths) {
  const int next = blockIdx.x + 1;
  while (next < gridDim.x && depths[next] == 0) __nanosleep(20);
  depths[blockIdx.x] = depths[next] + 1;
}

/// The same, with plain loads after a fence.
__global__ void fenced_chain(int* depths) {
  const int next = blockIdx.x + 1;
  while (next < gridDim.x && depths[next] == 0) __threadfence();
  depths[blockIdx.x] = depths[next] + 1;
}

/// Runs long enough to be preempted, and to look like a wait.
__global__ void work_hard(unsigned* out) {
  unsigned state = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < 1000000; ++i) state = state * 1664525 + i;
  atomicXor(out, state);
}

__global__ void rotate(int* values) {
  const auto grid = cooperative_groups::this_grid();
  const int i = grid.thread_rank();
  values[i] = i;
  for (int round = 0; round < 3; ++round) {
    grid.sync();
    const int neighbour = values[(i + 64) % grid.size()];
    grid.sync();
    values[i] = neighbour;
  }
}

/// Waits for `ball` to reach each of its own turns, and passes it on.
__global__ void play(volatile int* ball, int first, int last) {
  for (int turn = first; turn <= last; turn += 2) {
    while (*ball != turn) {
    }
    *ball = turn + 1;
    __threadfence_system();
  }
}

__global__ void watch_clock(int* ticked) {
  const long long start = clock64();
  while (clock64() - start < 10000000) {
  }
  *ticked = 1;
}

int main() {
  int* values = managed<int>(256);
  locked_count<<<3, 40>>>(values, values + 1);
  cudaDeviceSynchronize();
  // CHECK: counted 120
  std::printf("counted %d\n", values[1]);

  values = managed<int>(256);
  chain<<<12, 1>>>(values);
  cudaDeviceSynchronize();
  // CHECK: depth 12
  std::printf("depth %d\n", values[0]);

  values = managed<int>(256);
  fenced_chain<<<5, 1>>>(values);
  unsigned* mixed = managed<unsigned>(1);
  work_hard<<<3, 1>>>(mixed);
  unsigned state = 0;
  for (int i = 0; i < 1000000; ++i) state = state * 1664525 + i;
  cudaDeviceSynchronize();
  // CHECK: fenced depth 5, work right 1
  std::printf("fenced depth %d, work right %d\n", values[0], *mixed == state);

  void* arguments[] = {&values};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), 4, 64, arguments);
  cudaDeviceSynchronize();
  // CHECK: rotated 192 191
  std::printf("rotated %d %d\n", values[0], values[255]);

  watch_clock<<<2, 32>>>(values);
  cudaDeviceSynchronize();
  // CHECK: ticked 1
  std::printf("ticked %d\n", values[0]);

  int* pinned = nullptr;
  cudaMallocHost(&pinned, sizeof(int));
  volatile int* ball = pinned;
  *ball = 0;
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  play<<<1, 1, 0, streams[0]>>>(ball, 1, 9);
  play<<<1, 1, 0, streams[1]>>>(ball, 0, 9);
  cudaStreamSynchronize(streams[0]);
  // CHECK: between streams 10
  std::printf("between streams %d\n", *ball);

  play<<<1, 1, 0, streams[0]>>>(ball, 11, 11);
  // CHECK: before the host's turn cudaErrorNotReady
  std::printf("before the host's turn %s\n", cudaGetErrorName(cudaStreamQuery(streams[0])));
  *ball = 11;
  while (*ball != 12) {
  }
  // CHECK: with the host cudaSuccess
  std::printf("with the host %s\n", cudaGetErrorName(cudaStreamSynchronize(streams[0])));
}
