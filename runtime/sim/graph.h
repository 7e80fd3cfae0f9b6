// Graphs, executable graphs and captures, and the table that gives them their handles.
#pragma once

#include "runtime/sim/queue.h"
#include "runtime/sim/work.h"

#include <span>
#include <thread>

namespace culprit::sim {

using node_list = std::vector<cudaGraphNode_t>;

struct graph_node {
  work does;
  node_list dependencies;
  /// The node that this is a clone of.
  cudaGraphNode_t original = nullptr;
  bool is_enabled = true;
  /// What cudaGraphKernelNodeGetParams last handed out.
  std::vector<void*> arguments = {};

  cudaGraphNodeType type() const;
};

struct graph {
  /// Null for the copy in an executable graph.
  cudaGraph_t handle = nullptr;
  /// Handles are serial numbers, so this is the order in which they were added.
  std::map<cudaGraphNode_t, graph_node> nodes;

  /// Each node comes after its dependencies. Those in a cycle are left out.
  node_list in_order() const;
  bool has_all(std::span<const cudaGraphNode_t> wanted) const;
  /// The copy for an executable graph. Its nodes have the same handles, and its kernels get their grid ids.
  std::shared_ptr<graph> snapshot(device& gpu) const;
};

struct executable_graph {
  std::shared_ptr<graph> contents;
  unsigned long long flags = 0;
  /// A launch waits for the one before, on whichever stream that was.
  std::optional<milestone> last_launch = {};
};

struct capture : std::enable_shared_from_this<capture> {
  std::shared_ptr<graph> into;
  u64 id = 0;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread;
  /// The first is the one on which it began.
  std::vector<std::shared_ptr<stream>> streams;
  bool is_invalidated = false, has_ended = false;

  /// Whether the legacy stream of that device waits for one of its streams.
  bool blocks(const device& gpu) const;
};

class graph_table {
public:
  explicit graph_table(u64& last_handle) : last_handle_(last_handle) {}

  std::shared_ptr<graph> create();
  std::shared_ptr<graph> clone(const graph& original);
  void destroy(const graph& gone);
  /// Each is null if the handle is not valid.
  std::shared_ptr<graph> find(cudaGraph_t handle) const;
  graph* home_of(cudaGraphNode_t node) const;

  cudaGraphNode_t add_node(graph& to, work does, node_list dependencies);
  void remove_node(cudaGraphNode_t node);
  cudaError_t instantiate(cudaGraphExec_t* out, cudaGraph_t source, unsigned long long flags, device& gpu);

  std::unordered_map<cudaGraphExec_t, executable_graph> executables;
  std::vector<std::shared_ptr<capture>> open_captures;

private:
  u64& last_handle_;
  std::unordered_map<cudaGraph_t, std::shared_ptr<graph>> graphs_;
  std::unordered_map<cudaGraphNode_t, graph*> homes_;
};

} // namespace culprit::sim
