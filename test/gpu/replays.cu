// A graph's kernel has one grid id in all its replays, so only a check between two of them tells their failures apart.
// RUN: %build %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent:check=deferred %t | %check
#include "Inputs/common.h"

__global__ void fail_first(int lanes) { assert(threadIdx.x >= lanes); }

/// Not a check, and it keeps the watchdog from seeing the first failure before the other replays are queued.
__global__ void dawdle() {
  for (const long long start = clock64(); clock64() - start < 100000000;) {}
}

int main() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  fail_first<<<1, 32, 0, stream>>>(2);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  for (const int times : {3, 1}) {
    show("replayed", [&] {
      dawdle<<<1, 1, 0, stream>>>();
      for (int i = 0; i < times; ++i) cudaGraphLaunch(replay, stream);
      cudaStreamSynchronize(stream);
    });
  }
}

// CHECK: replayed: {{.*}}replays.cu:6: assertion failed
// CHECK: the counts are for all of those replays
// CHECK: 6 threads failed in 1 of 1 block
// CHECK: replayed: {{.*}}replays.cu:6: assertion failed
// CHECK-NOT: replays{{$}}
// CHECK: 2 threads failed in 1 of 1 block
