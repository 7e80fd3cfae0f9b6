// One site, reached by a kernel that a thread may leave and by one that it may not.
// RUN: %build %s -o %t && %t 2>/dev/null | %check
// RUN: %build -rdc=true %s -o %t && %t 2>/dev/null | %check
#include "Inputs/common.h"

__device__ int positive(int value) {
  assert(value > 0);
  return value;
}

__global__ void plain(int* out, int bad) { atomicAdd(out, positive(threadIdx.x / 32 != bad)); }

__global__ void counted(int* out, int bad) {
  const int value = positive(threadIdx.x / 32 != bad);
  asm volatile("bar.sync 1, 64;" ::: "memory");
  atomicAdd(out, value);
}

int main() {
  int* out = device_ints(1);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  plain<<<1, 64, 0, stream>>>(out, 1);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);

  // Enough marked launches to fill every cell of the table.
  for (int i = 0; i < 5000; ++i) counted<<<1, 64>>>(out, -1);
  show("plain", [&] { plain<<<1, 64>>>(out, 0); });
  // CHECK: plain: {{.*}}shared_site.cu:7: assertion failed
  // CHECK: 32 threads failed in 1 of 1 block; the GPU is still usable
  for (int i = 0; i < 2; ++i) show("replay", [&] { cudaGraphLaunch(replay, stream); });
  // CHECK-COUNT-2: launched at {{.*}}shared_site.cu:26 as <<<(1,1,1), (64,1,1)>>>
  // CHECK: 32 threads failed in 1 of 1 block; the GPU is still usable
  show("counted", [&] { counted<<<1, 64>>>(out, 1); });
  // CHECK: counted: {{.*}}shared_site.cu:7: assertion failed
  // CHECK: in kernel counted
  // CHECK: the CUDA context is lost
}
