// A captured chain of small kernels. Request: `replay N` times N replays, and replies with the time per kernel.
#include "tick.h"

namespace {

constexpr int nodes = 50;

struct chain {
  ticker ticks;
  cudaStream_t stream = nullptr;
  cudaGraphExec_t executable = nullptr;
};

chain capture() {
  chain made;
  require(cudaStreamCreateWithFlags(&made.stream, cudaStreamNonBlocking));
  // The baselines allocate at their first launch, which a capture forbids.
  made.ticks.launch(made.stream);
  made.ticks.require_ran(1);
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(made.stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < nodes; ++i) made.ticks.launch(made.stream);
  require(cudaStreamEndCapture(made.stream, &graph));
  require(cudaGraphInstantiate(&made.executable, graph, 0));
  return made;
}

} // namespace

int main(int argc, char** argv) {
  return serve(argc, argv, [](const std::string&, long replays) -> reply {
    static chain graph = capture();
    // Takes the switch from the last variant's context.
    require(cudaGraphLaunch(graph.executable, graph.stream));
    require_all_done();
    const double start = now_us();
    for (long i = 0; i < replays; ++i) require(cudaGraphLaunch(graph.executable, graph.stream));
    require_all_done();
    const double elapsed = now_us() - start;
    graph.ticks.require_ran((replays + 1) * nodes);
    return {{"us", elapsed / (replays * nodes)}};
  });
}
