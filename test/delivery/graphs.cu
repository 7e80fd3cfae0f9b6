// A graph's failure is raised however the graph was made, and stops the host nodes behind it.
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

#include <atomic>

std::atomic<int> calls{0};
void count_call(void*) { ++calls; }

/// Fails if *input is not positive when it runs.
__global__ void check_input(const int* input) {
  const int value = *input;
  assert(value > 0);
}

/// Graphs of one `check_input`, with a host node behind it.
struct pipeline {
  producer work;
  int* input = pinned_int();

  void enqueue() {
    check_input<<<1, 1, 0, work.stream>>>(input);
    cudaLaunchHostFunc(work.stream, count_call, nullptr);
  }

  cudaGraph_t captured() {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(work.stream, cudaStreamCaptureModeGlobal);
    enqueue();
    cudaStreamEndCapture(work.stream, &graph);
    return graph;
  }

  cudaError_t replay(cudaGraphExec_t graph, int value) {
    *input = value;
    const cudaError_t code = cudaGraphLaunch(graph, work.stream);
    return code != cudaSuccess ? code : cudaStreamSynchronize(work.stream);
  }

  /// Each bad replay is raised with its own value. The host node runs in the good replays only.
  void expect_checked(cudaGraphExec_t graph, int rounds = 3) {
    calls = 0;
    for (int round = 1; round <= rounds; ++round) {
      EXPECT_SUCCESS(replay(graph, round));
      for (const int value : {-round, -round - 1000}) {
        const auto report = RAISED(assertion_error, replay(graph, value));
        EXPECT_EQ(report.values, "value=" + text_of(value));
        EXPECT_EQ(report.kernel, "check_input");
      }
      EXPECT_SUCCESS(cudaStreamSynchronize(work.stream));
      EXPECT_EQ(calls, round);
    }
    work.expect_usable();
  }
};

cudaGraphExec_t instantiated(cudaGraph_t graph) {
  cudaGraphExec_t ready = nullptr;
  EXPECT_SUCCESS(cudaGraphInstantiate(&ready, graph));
  return ready;
}

SCENARIO(many_replays) {
  culprit::configure("log=silent");
  pipeline steps;
  steps.expect_checked(instantiated(steps.captured()), 200);
}

SCENARIO(built_node_by_node) {
  pipeline steps;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t kernel_node = nullptr, host_node = nullptr;
  void* arguments[] = {&steps.input};
  cudaKernelNodeParams kernel = {};
  kernel.func = reinterpret_cast<void*>(check_input);
  kernel.gridDim = kernel.blockDim = dim3(1);
  kernel.kernelParams = arguments;
  const cudaHostNodeParams host = {count_call, nullptr};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&kernel_node, graph, nullptr, 0, &kernel);
  cudaGraphAddHostNode(&host_node, graph, &kernel_node, 1, &host);
  steps.expect_checked(instantiated(graph));
}

SCENARIO(captured_into_an_existing_graph) {
  pipeline steps;
  cudaGraph_t graph = nullptr;
  cudaGraphCreate(&graph, 0);
  cudaStreamBeginCaptureToGraph(steps.work.stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal);
  steps.enqueue();
  cudaStreamEndCapture(steps.work.stream, &graph);
  steps.expect_checked(instantiated(graph));
}

SCENARIO(instantiated_with_parameters) {
  pipeline steps;
  cudaGraphExec_t ready = nullptr;
  cudaGraphInstantiateParams parameters = {};
  cudaGraphInstantiateWithParams(&ready, steps.captured(), &parameters);
  steps.expect_checked(ready);
}

SCENARIO(a_clone_outlives_its_original) {
  pipeline steps;
  cudaGraph_t original = steps.captured(), clone = nullptr;
  cudaGraphClone(&clone, original);
  cudaGraphDestroy(original);
  const cudaGraphExec_t ready = instantiated(clone);
  cudaGraphDestroy(clone);
  steps.expect_checked(ready);
}

SCENARIO(a_child_graph) {
  pipeline steps;
  cudaGraph_t parent = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphCreate(&parent, 0);
  cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, steps.captured());
  steps.expect_checked(instantiated(parent));
}

__global__ void harmless(const int*) {}

SCENARIO(updated_to_a_kernel_that_can_fail) {
  pipeline steps;
  cudaGraph_t before = nullptr;
  cudaStreamBeginCapture(steps.work.stream, cudaStreamCaptureModeGlobal);
  harmless<<<1, 1, 0, steps.work.stream>>>(steps.input);
  cudaLaunchHostFunc(steps.work.stream, count_call, nullptr);
  cudaStreamEndCapture(steps.work.stream, &before);
  const cudaGraphExec_t ready = instantiated(before);
  EXPECT_SUCCESS(steps.replay(ready, -1));

  cudaGraphExecUpdateResultInfo result = {};
  EXPECT_SUCCESS(cudaGraphExecUpdate(ready, steps.captured(), &result));
  steps.expect_checked(ready);
}

void launch_without_throwing(cudaGraphExec_t graph, cudaStream_t stream) noexcept { cudaGraphLaunch(graph, stream); }

SCENARIO(a_replay_belongs_to_the_stream_that_it_is_launched_on) {
  pipeline steps;
  const cudaStream_t other = new_stream();
  launch_without_throwing(instantiated(steps.captured()), other);
  sleep_for(0.1);
  EXPECT_SUCCESS(cudaStreamSynchronize(steps.work.stream));
  EXPECT_TOLD(cudaStreamSynchronize(other));
  steps.work.expect_usable();
  EXPECT_EQ(calls, 0);
}

SCENARIO(a_host_node_behind_an_earlier_launch_is_skipped) {
  pipeline steps;
  const cudaGraphExec_t ready = instantiated(steps.captured());
  steps.work.fail();
  EXPECT_TOLD(steps.replay(ready, 1));
  steps.work.expect_usable();
  EXPECT_EQ(calls, 0);
}

SCENARIO(an_event_that_the_graph_records_covers_its_kernel) {
  pipeline steps;
  const cudaEvent_t event = new_event();
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(steps.work.stream, cudaStreamCaptureModeGlobal);
  check_input<<<1, 1, 0, steps.work.stream>>>(steps.input);
  cudaEventRecordWithFlags(event, steps.work.stream, cudaEventRecordExternal);
  cudaStreamEndCapture(steps.work.stream, &graph);
  launch_without_throwing(instantiated(graph), steps.work.stream);
  EXPECT_TOLD(cudaEventSynchronize(event));
  steps.work.expect_usable();
}
