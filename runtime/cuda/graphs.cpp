#include "runtime/cuda/graphs.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/thread.h"

#include <deque>
#include <map>
#include <mutex>
#include <ranges>

namespace culprit::runtime {
namespace {

using launch_list = std::shared_ptr<const std::vector<launch>>;

/// A program may destroy a graph while it still runs.
constexpr size_t destroyed_graphs_kept = 64;

struct graph_table {
  std::mutex mutex;
  std::atomic<int> open_count = 0;
  /// By the key of the stream that began each. A capture may spread to other streams, so a launch on one of those goes to
  /// every capture that is open.
  std::map<u64, std::vector<launch>> open;
  /// By graph, and by executable graph.
  std::map<const void*, launch_list> launches;
  std::deque<std::pair<const void*, launch_list>> destroyed;
};

graph_table& graphs() { return shared<graph_table, shared_slot::graphs>(); }

u64 key_of(cudaStream_t stream, bool per_thread) {
  return key_of_stream(explicit_stream(stream, per_thread), current_device(), this_thread().id);
}

cudaError_t begin_capture(cudaError_t status, u64 stream_key) {
  if (status != cudaSuccess) return status;
  const std::lock_guard lock(graphs().mutex);
  graphs().open[stream_key].clear();
  graphs().open_count = static_cast<int>(graphs().open.size());
  return status;
}

cudaError_t end_capture(cudaError_t status, u64 stream_key, const cudaGraph_t* graph) {
  const std::lock_guard lock(graphs().mutex);
  auto capture = graphs().open.extract(stream_key);
  graphs().open_count = static_cast<int>(graphs().open.size());
  if (status == cudaSuccess && capture && graph)
    graphs().launches[*graph] = std::make_shared<const std::vector<launch>>(std::move(capture.mapped()));
  return status;
}

/// The executable graph now runs what `graph` holds.
void share_launches(cudaGraphExec_t executable, cudaGraph_t graph) {
  const std::lock_guard lock(graphs().mutex);
  const auto found = graphs().launches.find(graph);
  graphs().launches[executable] = found == graphs().launches.end() ? nullptr : found->second;
}

} // namespace

bool any_capture_open() { return graphs().open_count.load(std::memory_order_relaxed) > 0; }

void add_captured_launch(const launch& made) {
  const std::lock_guard lock(graphs().mutex);
  const bool began_here = graphs().open.contains(made.stream_key);
  for (auto& [stream_key, captured] : graphs().open)
    if (!began_here || stream_key == made.stream_key) captured.push_back(made);
}

void set_captured_site(u64 number, u64 site) {
  const std::lock_guard lock(graphs().mutex);
  for (auto& [stream_key, captured] : graphs().open)
    for (launch& made : captured | std::views::reverse | std::views::take(64))
      if (made.number == number) made.site = site;
}

std::vector<launch> launches_of_graph(const void* executable) {
  const std::lock_guard lock(graphs().mutex);
  launch_list found;
  for (const auto& [handle, launches] : graphs().destroyed)
    if (handle == executable) found = launches;
  if (const auto living = graphs().launches.find(executable); living != graphs().launches.end()) found = living->second;
  return found ? *found : std::vector<launch>();
}

} // namespace culprit::runtime

using namespace culprit::runtime;

extern "C" {

cudaError_t __wrap_cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return begin_capture(__real_cudaStreamBeginCapture(stream, mode), key_of(stream, false));
}
cudaError_t __wrap_cudaStreamBeginCapture_ptsz(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return begin_capture(__real_cudaStreamBeginCapture_ptsz(stream, mode), key_of(stream, true));
}
cudaError_t __wrap_cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return end_capture(__real_cudaStreamEndCapture(stream, graph), key_of(stream, false), graph);
}
cudaError_t __wrap_cudaStreamEndCapture_ptsz(cudaStream_t stream, cudaGraph_t* graph) {
  return end_capture(__real_cudaStreamEndCapture_ptsz(stream, graph), key_of(stream, true), graph);
}

cudaError_t __wrap_cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  const cudaError_t status = __real_cudaGraphInstantiate(executable, graph, flags);
  if (status == cudaSuccess) share_launches(*executable, graph);
  return status;
}

cudaError_t __wrap_cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                                 unsigned long long flags) {
  const cudaError_t status = __real_cudaGraphInstantiateWithFlags(executable, graph, flags);
  if (status == cudaSuccess) share_launches(*executable, graph);
  return status;
}

cudaError_t __wrap_cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                       cudaGraphExecUpdateResultInfo* result) {
  const cudaError_t status = __real_cudaGraphExecUpdate(executable, graph, result);
  if (status == cudaSuccess) share_launches(executable, graph);
  return status;
}

cudaError_t __wrap_cudaGraphExecDestroy(cudaGraphExec_t executable) {
  {
    const std::lock_guard lock(graphs().mutex);
    if (auto entry = graphs().launches.extract(executable)) graphs().destroyed.emplace_back(executable, entry.mapped());
    if (graphs().destroyed.size() > destroyed_graphs_kept) graphs().destroyed.pop_front();
  }
  return __real_cudaGraphExecDestroy(executable);
}

cudaError_t __wrap_cudaGraphDestroy(cudaGraph_t graph) {
  {
    const std::lock_guard lock(graphs().mutex);
    graphs().launches.erase(graph);
  }
  return __real_cudaGraphDestroy(graph);
}

} // extern "C"
