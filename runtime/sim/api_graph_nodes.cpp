// The runtime API: adding a graph's nodes, and reading and changing their parameters.
#include "runtime/sim/launch.h"
#include "runtime/sim/transfer.h"

#include <utility>

using namespace culprit::sim;
using std::size_t;

namespace {

// Each `prepare` checks a node's parameters, and makes its work of them.

cudaError_t prepare(session& s, const cudaKernelNodeParams& asked, work& made) {
  return prepare_launch(s, asked, false, made);
}
cudaError_t prepare(session& s, const cudaMemcpy3DParms& asked, work& made) { return prepare_copy(s, asked, made); }
cudaError_t prepare(session& s, const cudaMemsetParams& asked, work& made) { return prepare_fill(s, asked, made); }
cudaError_t prepare(session&, no_work, work& made) { return give(&made, no_work{}); }

cudaError_t prepare(session&, const cudaHostNodeParams& asked, work& made) {
  return asked.fn ? give(&made, asked) : cudaErrorInvalidValue;
}

cudaError_t prepare(session& s, cudaGraph_t child, work& made) {
  const std::shared_ptr<graph> found = s.all.graphs.find(child);
  return found ? give(&made, s.all.graphs.clone(*found)) : cudaErrorInvalidValue;
}

cudaError_t prepare(session& s, record_work asked, work& made) {
  return s.find_event(asked.event) ? give(&made, asked) : cudaErrorInvalidValue;
}

cudaError_t prepare(session& s, wait_work asked, work& made) {
  return s.find_event(asked.event) ? give(&made, asked) : cudaErrorInvalidValue;
}

cudaError_t prepare(session& s, free_work asked, work& made) {
  const allocation* const known = s.all.memory.find_even_if_reserved(asked.address);
  return known && known->address == asked.address ? give(&made, asked) : cudaErrorInvalidValue;
}

/// Where a node that allocates is to store its address.
struct allocation_request {
  size_t size;
  int device;
  void** address;
};

cudaError_t prepare(session& s, allocation_request asked, work& made) {
  if (asked.size == 0 || !s.has_device(asked.device)) return cudaErrorInvalidValue;
  allocation wanted{.size = asked.size, .device = asked.device};
  *asked.address = pointer_to(wanted.address = s.all.memory.reserve(wanted));
  return wanted.address != 0 ? give(&made, std::make_shared<graph_allocation>(s.all.memory, wanted))
                             : cudaErrorMemoryAllocation;
}

template <class Parameters> cudaError_t prepare(session& s, const Parameters* asked, work& made) {
  return asked ? prepare(s, *asked, made) : cudaErrorInvalidValue;
}

template <class Parameters, class F> cudaError_t with_work(const Parameters& asked, F body) {
  return with_context([&](session& s) -> cudaError_t {
    work made;
    const cudaError_t error = prepare(s, asked, made);
    return error ? error : body(s, std::move(made));
  });
}

/// The parameters that every call which adds a node starts with.
struct new_node {
  cudaGraphNode_t* out;
  cudaGraph_t home;
  const cudaGraphNode_t* dependencies;
  size_t count;

  template <class Parameters> cudaError_t add(const Parameters& asked) const {
    return with_work(asked, [&](session& s, work made) { return this->add(s, std::move(made)); });
  }

  cudaError_t add(session& s, work made) const {
    const std::shared_ptr<graph> found = s.all.graphs.find(home);
    if (!out || !found || (!dependencies && count != 0) || !found->has_all({dependencies, count}))
      return cudaErrorInvalidValue;
    return give(out, s.all.graphs.add_node(*found, std::move(made), {dependencies, dependencies + count}));
  }
};

graph_node* find_in(graph& whole, cudaGraphNode_t node) {
  if (const auto found = whole.nodes.find(node); found != whole.nodes.end()) return &found->second;
  for (auto& [id, other] : whole.nodes)
    if (const auto* const child = std::get_if<child_graph>(&other.does))
      if (graph_node* const found = find_in(**child, node)) return found;
  return nullptr;
}

/// A node of a graph, or its copy in an executable graph.
struct old_node {
  cudaGraphNode_t node;
  std::optional<cudaGraphExec_t> executable = {};

  graph_node* find(session& s) const {
    graph* home = s.all.graphs.home_of(node);
    if (executable) {
      const auto found = s.all.graphs.executables.find(*executable);
      home = found == s.all.graphs.executables.end() ? nullptr : found->second.contents.get();
    }
    return home ? find_in(*home, node) : nullptr;
  }

  template <class Parameters> cudaError_t set(const Parameters& asked) const {
    return with_work(asked, [&](session& s, work made) { return this->set(s, std::move(made)); });
  }

  cudaError_t set(session& s, work made) const {
    graph_node* const found = find(s);
    if (!found || found->does.index() != made.index()) return cudaErrorInvalidValue;
    if (auto* const launch = std::get_if<kernel_launch>(&made))
      launch->grid_id = std::get<kernel_launch>(found->does).grid_id;
    if (auto* const child = std::get_if<child_graph>(&made)) {
      const child_graph clone = std::exchange(*child, (*child)->snapshot(s.gpu));
      s.all.graphs.destroy(*clone);
    }
    found->does = std::move(made);
    return cudaSuccess;
  }

  template <class Work, class F> cudaError_t read(F body) const {
    return with_context([&](session& s) -> cudaError_t {
      graph_node* const found = find(s);
      Work* const does = found ? std::get_if<Work>(&found->does) : nullptr;
      return does ? body(*found, *does) : cudaErrorInvalidValue;
    });
  }
};

} // namespace

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* asked) {
  return new_node{out, home, after, count}.add(asked);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                   const cudaMemcpy3DParms* asked) {
  return new_node{out, home, after, count}.add(asked);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                     void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return new_node{out, home, after, count}.add(linear_copy(to, from, size, kind));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* asked) {
  return new_node{out, home, after, count}.add(asked);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                 const cudaHostNodeParams* asked) {
  return new_node{out, home, after, count}.add(asked);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after,
                                       size_t count, cudaGraph_t child) {
  return new_node{out, home, after, count}.add(child);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count) {
  return new_node{out, home, after, count}.add(no_work{});
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after,
                                        size_t count, cudaEvent_t event) {
  return new_node{out, home, after, count}.add(record_work{event});
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after,
                                      size_t count, cudaEvent_t event) {
  return new_node{out, home, after, count}.add(wait_work{event});
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                     cudaMemAllocNodeParams* asked) {
  if (!asked) return note(cudaErrorInvalidValue);
  return new_node{out, home, after, count}.add(
      allocation_request{asked->bytesize, asked->poolProps.location.id, &asked->dptr});
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after, size_t count,
                                    void* pointer) {
  return new_node{out, home, after, count}.add(free_work{address_of(pointer)});
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* out, cudaGraph_t home, const cudaGraphNode_t* after,
                             CULPRIT_SINCE_CUDA_13(const cudaGraphEdgeData*, ) size_t count,
                             cudaGraphNodeParams* asked) {
  if (!asked) return note(cudaErrorInvalidValue);
  const new_node node{out, home, after, count};
  switch (asked->type) {
  case cudaGraphNodeTypeKernel: {
    const auto& k = asked->kernel;
    return node.add(cudaKernelNodeParams{k.func, k.gridDim, k.blockDim, k.sharedMemBytes, k.kernelParams, k.extra});
  }
  case cudaGraphNodeTypeMemcpy: return node.add(asked->memcpy.copyParams);
  case cudaGraphNodeTypeMemset: {
    const auto& m = asked->memset;
    return node.add(cudaMemsetParams{m.dst, m.pitch, m.value, m.elementSize, m.width, m.height});
  }
  case cudaGraphNodeTypeHost: return node.add(cudaHostNodeParams{asked->host.fn, asked->host.userData});
  case cudaGraphNodeTypeGraph: return node.add(asked->graph.graph);
  case cudaGraphNodeTypeEmpty: return node.add(no_work{});
  case cudaGraphNodeTypeWaitEvent: return node.add(wait_work{asked->eventWait.event});
  case cudaGraphNodeTypeEventRecord: return node.add(record_work{asked->eventRecord.event});
  case cudaGraphNodeTypeMemAlloc:
    return node.add(allocation_request{asked->alloc.bytesize, asked->alloc.poolProps.location.id, &asked->alloc.dptr});
  case cudaGraphNodeTypeMemFree: return node.add(free_work{address_of(asked->free.dptr)});
  default: return note(cudaErrorNotSupported);
  }
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* asked) {
  return old_node{node}.set(asked);
}
cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* asked) {
  return old_node{node}.set(asked);
}
cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* asked) {
  return old_node{node}.set(asked);
}
cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* asked) {
  return old_node{node}.set(asked);
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t size,
                                           cudaMemcpyKind kind) {
  return old_node{node}.set(linear_copy(to, from, size, kind));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t in, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* asked) {
  return old_node{node, in}.set(asked);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t in, cudaGraphNode_t node, const cudaMemcpy3DParms* asked) {
  return old_node{node, in}.set(asked);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t in, cudaGraphNode_t node, void* to, const void* from,
                                               size_t size, cudaMemcpyKind kind) {
  return old_node{node, in}.set(linear_copy(to, from, size, kind));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t in, cudaGraphNode_t node, const cudaMemsetParams* asked) {
  return old_node{node, in}.set(asked);
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t in, cudaGraphNode_t node, const cudaHostNodeParams* asked) {
  return old_node{node, in}.set(asked);
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t in, cudaGraphNode_t node, cudaGraph_t child) {
  return old_node{node, in}.set(child);
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t in, cudaGraphNode_t node, cudaEvent_t event) {
  return old_node{node, in}.set(record_work{event});
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t in, cudaGraphNode_t node, cudaEvent_t event) {
  return old_node{node, in}.set(wait_work{event});
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t in, cudaGraphNode_t node, unsigned is_enabled) {
  return with_context([&](session& s) {
    graph_node* const found = old_node{node, in}.find(s);
    return found ? give(&found->is_enabled, is_enabled) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t in, cudaGraphNode_t node, unsigned* is_enabled) {
  return with_context([&](session& s) {
    const graph_node* const found = old_node{node, in}.find(s);
    return found ? give(is_enabled, found->is_enabled) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* out) {
  return old_node{node}.read<kernel_launch>([&](graph_node& owner, kernel_launch& launch) {
    owner.arguments.clear();
    for (const parameter& place : launch.code->code->parameters)
      owner.arguments.push_back(&launch.parameters[place.offset]);
    const auto& [blocks, threads, shared, is_cooperative] = launch.shape;
    return give(out, cudaKernelNodeParams{const_cast<void*>(launch.stub),
                                          {blocks.x, blocks.y, blocks.z},
                                          {threads.x, threads.y, threads.z},
                                          shared,
                                          owner.arguments.data(),
                                          nullptr});
  });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* out) {
  return old_node{node}.read<fill_work>([&](graph_node&, const fill_work& fill) {
    return give(out, cudaMemsetParams{pointer_to(fill.to.address), fill.to.row_pitch, fill.value, fill.element_size,
                                      fill.size.width / fill.element_size, fill.size.height});
  });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* out) {
  return old_node{node}.read<cudaHostNodeParams>(
      [&](graph_node&, const cudaHostNodeParams& call) { return give(out, call); });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* out) {
  return old_node{node}.read<child_graph>(
      [&](graph_node&, const child_graph& child) { return give(out, child->handle); });
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* out) {
  return old_node{node}.read<record_work>([&](graph_node&, record_work record) { return give(out, record.event); });
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* out) {
  return old_node{node}.read<wait_work>([&](graph_node&, wait_work wait) { return give(out, wait.event); });
}
