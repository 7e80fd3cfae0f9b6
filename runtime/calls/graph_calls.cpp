// The calls that capture, instantiate and change graphs. They note which kernels each executable graph runs, so that a failure in
// a replay can name the launch that was captured, and they put the engine's own function in each host node.
#include "runtime/calls/handlers.h"
#include "runtime/calls/host_functions.h"
#include "runtime/calls/named_stream.h"
#include "runtime/calls/stamping.h"
#include "runtime/process/contexts.h"
#include "runtime/support/locks.h"

#include <set>
#include <thread>

namespace culprit::runtime {
namespace {

/// How long an instantiation waits for a stamp, which cannot run while other kernels fill the GPU.
constexpr seconds time_to_stamp = 5ms;

launch kernel_node(const void* function, dim3 grid, dim3 block, size_t shared_bytes) {
  launch node;
  node.code = &find_kernel(function);
  // Nothing is known of a prebuilt library's kernels, so one of them stands for all.
  if (!node.code->host_function) return node;
  node.grid = {grid.x, grid.y, grid.z};
  node.block = {block.x, block.y, block.z};
  node.shared_bytes = shared_bytes;
  return node;
}

/// Reads a graph's nodes, however it was built. While it lives, the graph's host nodes have the engine's function in place of
/// their own, so that an executable graph which is made from it gets that.
class graph_reading {
public:
  graph_reading(const culprit_cudart& cudart, cudaGraph_t graph) : cudart_(cudart) {
    const quiet_calls quiet(cudart);
    if (graph) read_graph(graph);
  }
  graph_reading(const graph_reading&) = delete;
  graph_reading& operator=(const graph_reading&) = delete;
  ~graph_reading() {
    if (host_nodes.empty()) return;
    const quiet_calls quiet(cudart_);
    for (const auto& [node, own] : host_nodes) set_function(node, own->function, own->data);
  }

  std::vector<launch> kernels;
  bool has_unknown_kernels = false;
  std::vector<std::pair<cudaGraphNode_t, std::shared_ptr<host_node>>> host_nodes;
  std::vector<const void*> recorded_events, awaited_events;

private:
  void set_function(cudaGraphNode_t node, cudaHostFn_t function, void* data) const {
    const cudaHostNodeParams parameters{function, data};
    cudart_.cudaGraphHostNodeSetParams(node, &parameters);
  }

  void read_graph(cudaGraph_t graph) {
    size_t count = 0;
    if (cudart_.cudaGraphGetNodes(graph, nullptr, &count) != cudaSuccess || count == 0) return;
    std::vector<cudaGraphNode_t> nodes(count);
    cudart_.cudaGraphGetNodes(graph, nodes.data(), &count);
    for (const cudaGraphNode_t node : nodes) read_node(node);
  }

  void read_node(cudaGraphNode_t node) {
    cudaGraphNodeType type = cudaGraphNodeTypeCount;
    cudart_.cudaGraphNodeGetType(node, &type);
    // A conditional node, or any newer kind, may hold kernels.
    has_unknown_kernels = has_unknown_kernels || type > cudaGraphNodeTypeMemFree;
    if (cudaKernelNodeParams kernel{}; type == cudaGraphNodeTypeKernel) {
      // It fails for a kernel that this cudart does not know.
      cudart_.cudaGraphKernelNodeGetParams(node, &kernel);
      kernels.push_back(kernel_node(kernel.func, kernel.gridDim, kernel.blockDim, kernel.sharedMemBytes));
    }
    if (cudaHostNodeParams host{}; type == cudaGraphNodeTypeHost && !cudart_.cudaGraphHostNodeGetParams(node, &host)) {
      host_nodes.emplace_back(node, std::make_shared<host_node>(host_node{host.fn, host.userData}));
      set_function(node, run_host_node, host_nodes.back().second.get());
    }
    if (cudaGraph_t child{}; type == cudaGraphNodeTypeGraph && !cudart_.cudaGraphChildGraphNodeGetGraph(node, &child))
      read_graph(child);
    if (cudaEvent_t event{};
        type == cudaGraphNodeTypeEventRecord && !cudart_.cudaGraphEventRecordNodeGetEvent(node, &event))
      recorded_events.push_back(event);
    if (cudaEvent_t event{};
        type == cudaGraphNodeTypeWaitEvent && !cudart_.cudaGraphEventWaitNodeGetEvent(node, &event))
      awaited_events.push_back(event);
  }

  const culprit_cudart& cudart_;
};

/// Adds each kernel that `contents` lacks. The launches that were captured come first, since only they have sites.
void add_kernels(graph_contents& contents, const std::vector<launch>& captured, const std::vector<launch>& nodes) {
  const auto key = [](const launch& made, bool with_site) {
    return std::tuple(made.code, made.grid.x, made.grid.y, made.grid.z, made.block.x, made.block.y, made.block.z,
                      made.shared_bytes, with_site ? made.site : 0, with_site ? made.labels : 0,
                      with_site ? made.python : nullptr);
  };
  std::set<decltype(key(launch(), true))> present;
  const auto note = [&](const launch& made) {
    return present.insert(key(made, true)).second | present.insert(key(made, false)).second;
  };
  for (const launch& made : contents.kernels) note(made);
  for (const std::vector<launch>* added : {&captured, &nodes})
    for (const launch& made : *added)
      if (note(made)) contents.kernels.push_back(made);
}

/// Needs the ledger's mutex. `contents` is what the executable graph keeps of its past.
void take_in(const void* handle, graph_contents contents, cudaGraph_t graph, const graph_reading& read) {
  graph_table& graphs = state().graphs;
  executable_graph& executable = graphs.executable(handle);
  contents.executable = handle;
  contents.has_unknown_kernels = contents.has_unknown_kernels || read.has_unknown_kernels;
  add_kernels(contents, graphs.captured_in(graph), read.kernels);
  for (const auto& [node, own] : read.host_nodes) {
    own->executable = handle;
    own->next_replay = executable.replays;
    contents.host_nodes.push_back(own);
  }
  std::ranges::copy(read.recorded_events, std::back_inserter(executable.recorded_events));
  std::ranges::copy(read.awaited_events, std::back_inserter(executable.awaited_events));
  graphs.set_contents(executable, std::move(contents));
}

/// A grid id from now, or 0 if none can be had soon.
u64 take_grid_id(context_state& context) {
  std::unique_lock submission = state().submission_mutex.lock_unless_stuck(submission_patience);
  if (!submission) return 0;
  ledger_lock lock(state().ledger_mutex);
  u64* const written = launch_stamp(lock, context, state().history.tick(), 0, context.private_stream());
  lock.unlock();
  submission.unlock();
  if (!written) return 0;
  for (const auto start = steady::now(); !std::atomic_ref(*written).load() && steady::now() - start < time_to_stamp;)
    std::this_thread::yield();
  return std::atomic_ref(*written).load();
}

bool has_checked_kernels(cudaGraph_t graph, const graph_reading& read) {
  const std::lock_guard lock(state().ledger_mutex);
  return read.has_unknown_kernels || std::ranges::any_of(read.kernels, &launch::is_checked) ||
         std::ranges::any_of(state().graphs.captured_in(graph), &launch::is_checked);
}

} // namespace

namespace handle {

cudaError_t begins_capture(thread_state& thread, culprit_call& call) {
  engine_state& all = state();
  const named_stream origin(thread, call);
  const std::lock_guard handles(all.handles_mutex);
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) return status;
  const std::lock_guard lock(all.ledger_mutex);
  all.graphs.begin_capture(origin.name(), call.graph);
  all.has_open_capture = true;
  return status;
}

cudaError_t ends_capture(thread_state& thread, culprit_call& call) {
  engine_state& all = state();
  const named_stream origin(thread, call);
  const cudaError_t status = call.invoke(&call);
  const std::lock_guard lock(all.ledger_mutex);
  all.graphs.end_capture(origin.name(), status == cudaSuccess && call.result ? *call.result : nullptr);
  all.has_open_capture = all.graphs.open_captures() > 0;
  return status;
}

cudaError_t clones_graph(thread_state&, culprit_call& call) {
  const cudaError_t status = call.invoke(&call);
  const std::lock_guard lock(state().ledger_mutex);
  if (status == cudaSuccess) state().graphs.clone_graph(*call.result, call.graph);
  return status;
}

cudaError_t destroys_graph(thread_state&, culprit_call& call) {
  with_ledger([&] { state().graphs.destroy_graph(call.graph); });
  return call.invoke(&call);
}

cudaError_t instantiates_graph(thread_state& thread, culprit_call& call) {
  // Two threads may instantiate one graph at once, and each must find its host nodes as the program left them.
  const std::lock_guard instantiation(state().instantiation_mutex);
  const graph_reading read(*call.cudart, call.graph);
  context_state* const context =
      has_checked_kernels(call.graph, read) ? current_context(thread, *call.cudart) : nullptr;
  if (context && !call.cudart->is_redirected) ensure_bound(*context);

  graph_contents contents;
  if (context) contents.lowest_grid_id = take_grid_id(*context);
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) return status;
  if (const u64 highest = context ? take_grid_id(*context) : 0) contents.highest_grid_id = highest;
  const std::lock_guard lock(state().ledger_mutex);
  state().graphs.destroy_executable(*call.result);
  take_in(*call.result, std::move(contents), call.graph, read);
  return status;
}

cudaError_t updates_executable(thread_state&, culprit_call& call) {
  const std::lock_guard instantiation(state().instantiation_mutex);
  const graph_reading read(*call.cudart, call.graph);
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) return status;
  const std::lock_guard lock(state().ledger_mutex);
  executable_graph& executable = state().graphs.executable(call.executable);
  executable.recorded_events.clear();
  executable.awaited_events.clear();
  take_in(call.executable, {}, call.graph, read);
  return status;
}

cudaError_t changes_node(thread_state&, culprit_call& call) {
  const std::lock_guard instantiation(state().instantiation_mutex);
  const graph_reading read(*call.cudart, call.graph);
  const auto own =
      call.host_function ? std::make_shared<host_node>(host_node{call.host_function, call.host_data}) : nullptr;
  if (own) {
    call.host_function = run_host_node;
    call.host_data = own.get();
  }
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) return status;
  const std::vector<launch> kernels =
      call.function ? std::vector{kernel_node(call.function, call.grid, call.block, call.shared_bytes)}
                    : std::vector<launch>();

  // What the node was before is not known, so it stays among the things that the graph may run.
  const std::lock_guard lock(state().ledger_mutex);
  executable_graph& executable = state().graphs.executable(call.executable);
  graph_contents contents = *executable.contents;
  contents.highest_grid_id = graph_contents().highest_grid_id;
  add_kernels(contents, {}, kernels);
  if (own) {
    own->executable = call.executable;
    own->next_replay = executable.replays;
    contents.host_nodes.push_back(own);
  }
  if (call.event && !std::ranges::count(executable.recorded_events, call.event))
    executable.recorded_events.push_back(call.event);
  if (call.second_event && !std::ranges::count(executable.awaited_events, call.second_event))
    executable.awaited_events.push_back(call.second_event);
  take_in(call.executable, std::move(contents), call.graph, read);
  return status;
}

cudaError_t destroys_executable(thread_state&, culprit_call& call) {
  with_ledger([&] {
    state().graphs.destroy_executable(call.executable);
    state().history.forget_event(call.executable);
  });
  return call.invoke(&call);
}

} // namespace handle
} // namespace culprit::runtime
