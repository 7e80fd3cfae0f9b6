// Graphs that are captured, built by hand, changed and misused. A GPU prints the same.
// RUN: %build -I%S/Inputs %s -o %t
// RUN: env CULPRIT_OPTIONS=on_error=return:log=silent %t | FileCheck %s
#include "compare.h"

__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

void show(const char* what, cudaError_t code) { std::printf("%s: %s\n", what, cudaGetErrorName(code)); }

void replay(cudaGraphExec_t ready, cudaStream_t stream, int* number) {
  cudaGraphLaunch(ready, stream);
  cudaStreamSynchronize(stream);
  std::printf("number %d\n", *number);
}

cudaGraph_t capture_fork(cudaStream_t stream, int* number, int digit) {
  cudaStream_t side;
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaStreamCreate(&side);
  cudaEventCreate(&event);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(number, 0, sizeof *number, stream);
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(side, event);
  append<<<1, 1, 0, side>>>(number, digit);
  cudaEventRecord(event, side);
  cudaStreamWaitEvent(stream, event);
  cudaLaunchHostFunc(stream, [](void* data) { *static_cast<int*>(data) += 100; }, number);
  cudaStreamEndCapture(stream, &graph);
  return graph;
}

// CHECK: 3 nodes, nothing ran: 0
// CHECK-NEXT: number 107
// CHECK-NEXT: update: cudaSuccess
// CHECK-NEXT: number 108
void captured(cudaStream_t stream, int* number) {
  const cudaGraph_t graph = capture_fork(stream, number, 7);
  std::size_t nodes = 0;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaDeviceSynchronize();
  std::printf("%zu nodes, nothing ran: %d\n", nodes, *number);
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  cudaGraphDestroy(graph);
  replay(ready, stream, number);
  cudaGraphExecUpdateResultInfo result;
  show("update", cudaGraphExecUpdate(ready, capture_fork(stream, number, 8), &result));
  replay(ready, stream, number);
}

// CHECK-NEXT: number 1071
// CHECK-NEXT: number 1072
// CHECK-NEXT: number 107
void by_hand(cudaStream_t stream, int* number) {
  cudaGraph_t graph;
  cudaGraphNode_t child, kernel;
  int digit = 1;
  void* arguments[] = {&number, &digit};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(append), 1, 1, 0, arguments, nullptr};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddChildGraphNode(&child, graph, nullptr, 0, capture_fork(stream, number, 7));
  cudaGraphAddKernelNode(&kernel, graph, &child, 1, &launch);
  digit = 2;
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  replay(ready, stream, number);
  cudaGraphExecKernelNodeSetParams(ready, kernel, &launch);
  replay(ready, stream, number);
  cudaGraphNodeSetEnabled(ready, kernel, 0);
  replay(ready, stream, number);
}

// The source is read at each replay.
// CHECK-NEXT: number 45
// CHECK-NEXT: number 65
void with_memory(cudaStream_t stream, int* number) {
  int *scratch, *source;
  cudaGraph_t graph;
  cudaMallocHost(&source, sizeof *source);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&scratch, sizeof *scratch, stream);
  cudaMemcpyAsync(scratch, source, sizeof *source, cudaMemcpyDefault, stream);
  append<<<1, 1, 0, stream>>>(scratch, 5);
  cudaMemcpyAsync(number, scratch, sizeof *number, cudaMemcpyDefault, stream);
  cudaFreeAsync(scratch, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  for (const int value : {4, 6}) *source = value, replay(ready, stream, number);
}

// CHECK-NEXT: wait: cudaErrorStreamCaptureUnsupported
// CHECK-NEXT: end: cudaErrorStreamCaptureInvalidated
// CHECK-NEXT: allocate: cudaErrorStreamCaptureUnsupported
// CHECK-NEXT: end: cudaErrorStreamCaptureInvalidated
// CHECK-NEXT: legacy stream: cudaErrorStreamCaptureImplicit
// CHECK-NEXT: end: cudaErrorStreamCaptureInvalidated
void misused(cudaStream_t stream, int* number) {
  for (int mistake = 0; mistake < 3; ++mistake) {
    void* memory;
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    if (mistake == 0) show("wait", cudaStreamSynchronize(stream));
    if (mistake == 1) show("allocate", cudaMalloc(&memory, 4));
    if (mistake == 2) show("legacy stream", cudaMemsetAsync(number, 0, 4, cudaStreamLegacy));
    show("end", cudaStreamEndCapture(stream, &graph));
  }
}

int main() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  int* const number = managed<int>(1);
  for (const auto part : {captured, by_hand, with_memory, misused}) part(stream, number);
}
