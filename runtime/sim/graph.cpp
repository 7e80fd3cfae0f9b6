#include "runtime/sim/graph.h"

#include <algorithm>
#include <set>

namespace culprit::sim {

cudaGraphNodeType graph_node::type() const {
  constexpr cudaGraphNodeType types[std::variant_size_v<work>] = {
      cudaGraphNodeTypeKernel,   cudaGraphNodeTypeMemcpy, cudaGraphNodeTypeMemset,    cudaGraphNodeTypeHost,
      cudaGraphNodeTypeGraph,    cudaGraphNodeTypeEmpty,  cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeEventRecord,
      cudaGraphNodeTypeMemAlloc, cudaGraphNodeTypeMemFree};
  return types[does.index()];
}

node_list graph::in_order() const {
  std::unordered_map<cudaGraphNode_t, node_list> dependents;
  std::unordered_map<cudaGraphNode_t, std::size_t> unmet;
  std::set<cudaGraphNode_t> ready;
  for (const auto& [id, node] : nodes) {
    for (const cudaGraphNode_t earlier : node.dependencies) dependents[earlier].push_back(id);
    if ((unmet[id] = node.dependencies.size()) == 0) ready.insert(id);
  }
  node_list order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const cudaGraphNode_t later : dependents[order.back()])
      if (--unmet[later] == 0) ready.insert(later);
  }
  return order;
}

bool graph::has_all(std::span<const cudaGraphNode_t> wanted) const {
  return std::ranges::all_of(wanted, [&](cudaGraphNode_t node) { return nodes.contains(node); });
}

std::shared_ptr<graph> graph::snapshot(device& gpu) const {
  auto copy = std::make_shared<graph>(graph{nullptr, nodes});
  for (auto& [id, node] : copy->nodes) {
    if (auto* const child = std::get_if<child_graph>(&node.does)) *child = (*child)->snapshot(gpu);
    if (auto* const launch = std::get_if<kernel_launch>(&node.does)) launch->grid_id = ++gpu.launches;
  }
  return copy;
}

bool capture::blocks(const device& gpu) const {
  return std::ranges::any_of(
      streams, [&](const auto& one) { return &one->gpu == &gpu && !(one->flags & cudaStreamNonBlocking); });
}

std::shared_ptr<graph> graph_table::create() {
  const auto made = std::make_shared<graph>();
  made->handle = pointer_to<CUgraph_st>(++last_handle_);
  return graphs_[made->handle] = made;
}

std::shared_ptr<graph> graph_table::clone(const graph& original) {
  std::shared_ptr<graph> made = create();
  std::unordered_map<cudaGraphNode_t, cudaGraphNode_t> clones;
  for (const auto& [id, node] : original.nodes) {
    const auto* const child = std::get_if<child_graph>(&node.does);
    clones[id] = add_node(*made, child ? clone(**child) : node.does, node.dependencies);
    made->nodes.at(clones[id]).original = id;
  }
  for (auto& [id, node] : made->nodes)
    for (cudaGraphNode_t& earlier : node.dependencies) earlier = clones.at(earlier);
  return made;
}

void graph_table::destroy(const graph& gone) {
  for (const auto& [id, node] : gone.nodes) {
    homes_.erase(id);
    if (const auto* const child = std::get_if<child_graph>(&node.does)) destroy(**child);
  }
  graphs_.erase(cudaGraph_t{gone.handle});
}

std::shared_ptr<graph> graph_table::find(cudaGraph_t handle) const {
  const auto found = graphs_.find(handle);
  return found == graphs_.end() ? nullptr : found->second;
}

graph* graph_table::home_of(cudaGraphNode_t node) const {
  const auto found = homes_.find(node);
  return found == homes_.end() ? nullptr : found->second;
}

cudaGraphNode_t graph_table::add_node(graph& to, work does, node_list dependencies) {
  const auto id = pointer_to<CUgraphNode_st>(++last_handle_);
  to.nodes.emplace(id, graph_node{std::move(does), std::move(dependencies)});
  homes_[id] = &to;
  return id;
}

cudaError_t graph_table::instantiate(cudaGraphExec_t* out, cudaGraph_t source, unsigned long long flags, device& gpu) {
  const std::shared_ptr<graph> found = find(source);
  if (!out || !found || found->in_order().size() != found->nodes.size()) return cudaErrorInvalidValue;
  if (flags & cudaGraphInstantiateFlagDeviceLaunch) return cudaErrorNotSupported;
  *out = pointer_to<CUgraphExec_st>(++last_handle_);
  executables.emplace(*out, executable_graph{found->snapshot(gpu), flags});
  return cudaSuccess;
}

void graph_table::remove_node(cudaGraphNode_t node) {
  graph& home = *homes_.extract(node).mapped();
  if (const auto* const child = std::get_if<child_graph>(&home.nodes.at(node).does)) destroy(**child);
  home.nodes.erase(node);
  for (auto& [id, other] : home.nodes) std::erase(other.dependencies, node);
}

} // namespace culprit::sim
