// A graph's kernel has one grid id in all its replays. The record of one that failed must not make the next leave at a roll call,
// where threads are missing only because they have returned.
// RUN: %build %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent %t | %check
// RUN: env CULPRIT_OPTIONS=log=silent:check=deferred %t | %check
#include "Inputs/common.h"

__global__ void count_in_row(int* counts, const int* row) {
  __shared__ int shared_row;
  if (threadIdx.x >= 100) return;
  if (threadIdx.x == 0) {
    assert(*row >= 0);
    shared_row = *row;
  }
  __syncthreads();
  atomicAdd(&counts[shared_row], 1);
}

int main() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  int* counts;
  cudaMallocManaged(&counts, 4 * sizeof(int));
  int* const row = counts + 3;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  count_in_row<<<8, 128, 0, stream>>>(counts, row);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  for (const int wanted : {-1, 1, -1, -1, 2}) {
    *row = wanted;
    show("replayed", [&] {
      cudaGraphLaunch(replay, stream);
      cudaStreamSynchronize(stream);
    });
  }
  std::printf("counts %d %d %d\n", counts[0], counts[1], counts[2]);
}

// CHECK-COUNT-3: replayed_roll_calls.cu:12: assertion failed
// CHECK: counts 0 800 800
