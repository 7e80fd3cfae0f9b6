// The runtime API: capturing a stream, and launching a graph on one. Compiled for each kind of default stream.
#include "runtime/sim/submit.h"

#include <algorithm>
#include <set>

using namespace culprit::sim;

namespace {

cudaError_t begin_capture(session& s, stream_ref on, const std::shared_ptr<graph>& into, node_list tail,
                          cudaStreamCaptureMode mode) {
  if (on->is_legacy) return cudaErrorStreamCaptureUnsupported;
  if (on->capturing) return cudaErrorIllegalState;
  capture& open = *s.all.graphs.open_captures.emplace_back(std::make_shared<capture>());
  open.into = into ? into : s.all.graphs.create();
  open.id = ++s.all.last_handle;
  open.mode = mode;
  open.thread = std::this_thread::get_id();
  open.streams = {on};
  on->capturing = &open;
  on->captured_tail = std::move(tail);
  return cudaSuccess;
}

/// Whether the stream on which the capture began has waited for all the others.
bool is_joined(const capture& open) {
  std::set<cudaGraphNode_t> behind;
  for (node_list next = open.streams.front()->captured_tail; !next.empty();) {
    const auto node = open.into->nodes.find(next.back());
    next.pop_back();
    if (node != open.into->nodes.end() && behind.insert(node->first).second)
      next.insert(next.end(), node->second.dependencies.begin(), node->second.dependencies.end());
  }
  return std::ranges::all_of(open.streams, [&](stream_ref one) {
    return std::ranges::all_of(one->captured_tail, [&](cudaGraphNode_t node) { return behind.contains(node); });
  });
}

cudaError_t give_capture_status(session& s, const stream& on, cudaStreamCaptureStatus* status) {
  const auto is_in_the_way = [&](const std::shared_ptr<capture>& open) { return on.is_legacy && open->blocks(on.gpu); };
  if (std::ranges::any_of(s.all.graphs.open_captures, is_in_the_way)) return cudaErrorStreamCaptureImplicit;
  return give(status, !on.capturing                  ? cudaStreamCaptureStatusNone
                      : on.capturing->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                                     : cudaStreamCaptureStatusActive);
}

template <class F> cudaError_t with_executable_on(cudaGraphExec_t executable, cudaStream_t handle, F body) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) -> cudaError_t {
    const auto found = s.all.graphs.executables.find(executable);
    return found == s.all.graphs.executables.end() ? cudaErrorInvalidValue : body(s, on, found->second);
  });
}

} // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return with_stream(or_default(handle),
                     [&](session& s, stream_ref on) { return begin_capture(s, on, nullptr, {}, mode); });
}

#if CUDART_VERSION >= 12030
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t handle, cudaGraph_t into, const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData*, std::size_t count, cudaStreamCaptureMode mode) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    const std::shared_ptr<graph> found = s.all.graphs.find(into);
    if (!found || (!dependencies && count != 0) || !found->has_all({dependencies, count})) return cudaErrorInvalidValue;
    return begin_capture(s, on, found, {dependencies, dependencies + count}, mode);
  });
}
#endif

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* out) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    if (!on->capturing) return cudaErrorIllegalState;
    const std::shared_ptr<capture> open = on->capturing->shared_from_this();
    if (open->streams.front() != on) return cudaErrorStreamCaptureUnmatched;
    if (open->mode != cudaStreamCaptureModeRelaxed && open->thread != std::this_thread::get_id())
      return cudaErrorStreamCaptureWrongThread;
    const cudaError_t error = open->is_invalidated ? cudaErrorStreamCaptureInvalidated
                              : is_joined(*open)   ? cudaSuccess
                                                   : cudaErrorStreamCaptureUnjoined;
    for (stream_ref member : open->streams) {
      member->capturing = nullptr;
      member->captured_tail.clear();
    }
    open->has_ended = true;
    std::erase(s.all.graphs.open_captures, open);
    if (out) *out = error ? nullptr : open->into->handle;
    if (error) s.all.graphs.destroy(*open->into);
    open->into = nullptr;
    return error;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return with_stream(or_default(handle),
                     [&](session& s, stream_ref on) { return give_capture_status(s, *on, status); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* into, const cudaGraphNode_t** tail,
                                     CULPRIT_SINCE_CUDA_13(const cudaGraphEdgeData** edges, ) std::size_t* count) {
  return with_stream(or_default(handle), [&](session& s, stream_ref on) {
    if (const cudaError_t error = give_capture_status(s, *on, status); error || !on->capturing) return error;
    // Each of these may be null.
    give(id, on->capturing->id);
    give(into, on->capturing->into->handle);
    give(tail, on->captured_tail.data());
    CULPRIT_SINCE_CUDA_13(give(edges, nullptr);)
    give(count, on->captured_tail.size());
    return cudaSuccess;
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t handle, cudaGraphNode_t* nodes,
                                                CULPRIT_SINCE_CUDA_13(const cudaGraphEdgeData*, ) std::size_t count,
                                                unsigned flags) {
  return with_stream(or_default(handle), [&](session&, stream_ref on) {
    if (!on->capturing) return cudaErrorIllegalState;
    if ((!nodes && count != 0) || !on->capturing->into->has_all({nodes, count})) return cudaErrorInvalidValue;
    node_list tail(nodes, nodes + count);
    if (flags != cudaStreamSetCaptureDependencies)
      tail.insert(tail.begin(), on->captured_tail.begin(), on->captured_tail.end());
    on->captured_tail = std::move(tail);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle) {
  return with_executable_on(executable, handle, [&](session& s, stream_ref on, executable_graph& ready) {
    if (on->capturing) return submit(s, on, s.all.graphs.clone(*ready.contents));
    if (const cudaError_t error = check_legacy_use(s, *on)) return error;
    if (ready.last_launch) s.all.queue.submit(on, {.after = {*ready.last_launch}});
    queue_work(s, on, ready.contents);
    ready.last_launch = end_of(on);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t handle) {
  return with_executable_on(executable, handle, [](session&, stream_ref, executable_graph&) { return cudaSuccess; });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* out, cudaGraph_t source,
                                           cudaGraphInstantiateParams* parameters) {
  return with_context([&](session& s) {
    if (!parameters) return cudaErrorInvalidValue;
    const cudaError_t error = s.all.graphs.instantiate(out, source, parameters->flags, s.gpu);
    parameters->errNode_out = nullptr;
    parameters->result_out = error ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return error;
  });
}
