// The runtime API: whole graphs, their edges, and executable graphs.
#include "runtime/sim/machine.h"

#include <algorithm>

using namespace culprit::sim;
using std::size_t;

namespace {

template <class F> cudaError_t with_graph(cudaGraph_t handle, F body) {
  return with_context([&](session& s) -> cudaError_t {
    const std::shared_ptr<graph> found = s.all.graphs.find(handle);
    return found ? body(s, *found) : cudaErrorInvalidValue;
  });
}

template <class F> cudaError_t with_home_of(cudaGraphNode_t node, F body) {
  return with_context([&](session& s) -> cudaError_t {
    graph* const home = s.all.graphs.home_of(node);
    return home ? body(s, *home) : cudaErrorInvalidValue;
  });
}

/// With no array, gives the length. Otherwise fills the array, with nulls past the end of the list.
cudaError_t give_list(const node_list& nodes, cudaGraphNode_t* array, size_t* count) {
  if (!count) return cudaErrorInvalidValue;
  for (size_t i = 0; array && i < *count; ++i) array[i] = i < nodes.size() ? nodes[i] : nullptr;
  return give(count, array ? std::min(*count, nodes.size()) : nodes.size());
}

template <class F> node_list nodes_where(const graph& whole, F test) {
  node_list found;
  for (const auto& [id, node] : whole.nodes)
    if (test(node)) found.push_back(id);
  return found;
}

#if CUDART_VERSION >= 13000
/// Every edge is of the ordinary kind.
void clear_edge_data(cudaGraphEdgeData* data, const size_t* count) {
  if (data && count) std::fill_n(data, *count, cudaGraphEdgeData{});
}
#endif

cudaError_t change_edges(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count,
                         bool adds) {
  return with_graph(handle, [&](session&, graph& whole) {
    if (count != 0 && (!from || !to || !whole.has_all({from, count}) || !whole.has_all({to, count})))
      return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; ++i)
      if (from[i] == to[i] || std::ranges::count(whole.nodes.at(to[i]).dependencies, from[i]) == int{adds})
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; ++i) {
      node_list& dependencies = whole.nodes.at(to[i]).dependencies;
      std::erase(dependencies, from[i]);
      if (adds) dependencies.push_back(from[i]);
    }
    return cudaSuccess;
  });
}

/// Nodes are paired by the order in which they were added.
cudaGraphExecUpdateResultInfo compare(const graph& old, const graph& given) {
  if (old.nodes.size() != given.nodes.size()) return {cudaGraphExecUpdateErrorTopologyChanged, nullptr, nullptr};
  std::unordered_map<cudaGraphNode_t, cudaGraphNode_t> paired;
  for (auto a = old.nodes.begin(), b = given.nodes.begin(); a != old.nodes.end(); ++a, ++b) paired[b->first] = a->first;
  for (const auto& [id, node] : given.nodes) {
    const graph_node& before = old.nodes.at(paired[id]);
    if (!std::ranges::equal(node.dependencies, before.dependencies, {},
                            [&](cudaGraphNode_t one) { return paired[one]; }))
      return {cudaGraphExecUpdateErrorTopologyChanged, id, nullptr};
    if (node.type() != before.type()) return {cudaGraphExecUpdateErrorNodeTypeChanged, id, nullptr};
    if (const auto* const child = std::get_if<child_graph>(&node.does))
      if (const auto inner = compare(*std::get<child_graph>(before.does), **child);
          inner.result != cudaGraphExecUpdateSuccess)
        return inner;
  }
  return {cudaGraphExecUpdateSuccess, nullptr, nullptr};
}

} // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* out, unsigned flags) {
  return with_context(
      [&](session& s) { return out && flags == 0 ? give(out, s.all.graphs.create()->handle) : cudaErrorInvalidValue; });
}

cudaError_t cudaGraphClone(cudaGraph_t* out, cudaGraph_t handle) {
  return with_graph(handle, [&](session& s, graph& whole) {
    return out ? give(out, s.all.graphs.clone(whole)->handle) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t handle) {
  return with_graph(handle, [](session& s, graph& whole) { return s.all.graphs.destroy(whole), cudaSuccess; });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return with_home_of(node, [&](session& s, graph&) { return s.all.graphs.remove_node(node), cudaSuccess; });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* out, cudaGraphNode_t original, cudaGraph_t handle) {
  return with_graph(handle, [&](session&, graph& clone) {
    const node_list found =
        nodes_where(clone, [&](const graph_node& node) { return original && node.original == original; });
    return found.empty() ? cudaErrorInvalidValue : give(out, found.front());
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return with_home_of(node, [&](session&, graph& home) { return give(type, home.nodes.at(node).type()); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t handle, cudaGraphNode_t* nodes, size_t* count) {
  return with_graph(handle, [&](session&, graph& whole) {
    return give_list(nodes_where(whole, [](const graph_node&) { return true; }), nodes, count);
  });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t handle, cudaGraphNode_t* nodes, size_t* count) {
  return with_graph(handle, [&](session&, graph& whole) {
    return give_list(nodes_where(whole, [](const graph_node& node) { return node.dependencies.empty(); }), nodes,
                     count);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t handle, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              CULPRIT_SINCE_CUDA_13(cudaGraphEdgeData* data, ) size_t* count) {
  return with_graph(handle, [&](session&, graph& whole) {
    if (!count || !from != !to) return cudaErrorInvalidValue;
    CULPRIT_SINCE_CUDA_13(clear_edge_data(data, count);)
    node_list starts, ends;
    for (const auto& [id, node] : whole.nodes) {
      starts.insert(starts.end(), node.dependencies.begin(), node.dependencies.end());
      ends.resize(starts.size(), id);
    }
    size_t room = *count;
    give_list(starts, from, &room);
    return give_list(ends, to, count);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                         CULPRIT_SINCE_CUDA_13(cudaGraphEdgeData* data, ) size_t* count) {
  CULPRIT_SINCE_CUDA_13(clear_edge_data(data, count);)
  return with_home_of(node,
                      [&](session&, graph& home) { return give_list(home.nodes.at(node).dependencies, nodes, count); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                           CULPRIT_SINCE_CUDA_13(cudaGraphEdgeData* data, ) size_t* count) {
  CULPRIT_SINCE_CUDA_13(clear_edge_data(data, count);)
  return with_home_of(node, [&](session&, graph& home) {
    const auto depends = [&](const graph_node& other) { return std::ranges::count(other.dependencies, node) != 0; };
    return give_list(nodes_where(home, depends), nodes, count);
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                     CULPRIT_SINCE_CUDA_13(const cudaGraphEdgeData*, ) size_t count) {
  return change_edges(handle, from, to, count, true);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                        CULPRIT_SINCE_CUDA_13(const cudaGraphEdgeData*, ) size_t count) {
  return change_edges(handle, from, to, count, false);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* out, cudaGraph_t source, unsigned long long flags) {
  return with_context([&](session& s) { return s.all.graphs.instantiate(out, source, flags, s.gpu); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* out, cudaGraph_t source, unsigned long long flags) {
  return with_context([&](session& s) { return s.all.graphs.instantiate(out, source, flags, s.gpu); });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t handle, unsigned long long* flags) {
  return with_context([&](session& s) {
    const auto found = s.all.graphs.executables.find(handle);
    return found == s.all.graphs.executables.end() ? cudaErrorInvalidValue : give(flags, found->second.flags);
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t source, cudaGraphExecUpdateResultInfo* result) {
  return with_graph(source, [&](session& s, graph& given) {
    const auto found = s.all.graphs.executables.find(handle);
    if (!result || found == s.all.graphs.executables.end()) return cudaErrorInvalidValue;
    graph& old = *found->second.contents;
    *result = compare(old, given);
    if (result->result != cudaGraphExecUpdateSuccess) return cudaErrorGraphExecUpdateFailure;
    // The nodes keep the handles of the graph that was instantiated.
    const std::shared_ptr<graph> copy = given.snapshot(s.gpu);
    auto updated = copy->nodes.begin();
    for (auto& [id, node] : old.nodes) node.does = std::move(updated++->second.does);
    return cudaSuccess;
  });
}

// What has been launched is queued, and no longer needs it.
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t handle) {
  return with_context(
      [&](session& s) { return s.all.graphs.executables.erase(handle) ? cudaSuccess : cudaErrorInvalidValue; });
}
