// The helpers with which the rows of common/calls.def describe their calls.
#pragma once

#include "runtime/interface/binary.h"

namespace culprit::shims {

/// An integer or a pointer. A shim that has more of them than its caller passed reads what happens to be there, and passes it on.
using word = std::uintptr_t;

template <class Handle> void** as_result(Handle** result) { return reinterpret_cast<void**>(result); }

inline void set_launch(culprit_call& c, const void* kernel, dim3 grid, dim3 block, void** arguments,
                       size_t shared_bytes, cudaStream_t stream) {
  c.function = kernel;
  c.grid = grid;
  c.block = block;
  c.arguments = arguments;
  c.shared_bytes = shared_bytes;
  c.stream = stream;
}

inline void set_launch(culprit_call& c, const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  if (config)
    set_launch(c, kernel, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, config->stream);
  else
    c.function = kernel;
}

inline void set_copy(culprit_call& c, const void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  c.to = to;
  c.from = from;
  c.bytes = bytes;
  c.kind = kind;
}

inline size_t bytes_of(cudaExtent extent) { return extent.width * extent.height * extent.depth; }

inline void set_copy(culprit_call& c, const cudaMemcpy3DParms* copy) {
  if (copy) set_copy(c, copy->dstPtr.ptr, copy->srcPtr.ptr, bytes_of(copy->extent), copy->kind);
}

inline void set_peer_copy(culprit_call& c, int to_device, int from_device, size_t bytes) {
  set_copy(c, nullptr, nullptr, bytes, cudaMemcpyDeviceToDevice);
  c.peer_devices[0] = to_device;
  c.peer_devices[1] = from_device;
}

inline void set_copy(culprit_call& c, const cudaMemcpy3DPeerParms* copy) {
  if (copy) set_peer_copy(c, copy->dstDevice, copy->srcDevice, bytes_of(copy->extent));
}

/// The first copy stands for the batch.
inline void set_batch_copy(culprit_call& c, void* const* to, const void* const* from, const size_t* sizes,
                           size_t count) {
  if (to && from && sizes && count) set_copy(c, to[0], from[0], sizes[0], cudaMemcpyDefault);
}

inline void set_linear_fill(culprit_call& c, const void* to, size_t bytes) {
  c.to = to;
  c.bytes = bytes;
  c.is_linear = true;
}

inline void set_stream_by_version(culprit_call& c, word in_cuda_12, word in_cuda_13) {
  int version = 0;
  c.cudart->cudaRuntimeGetVersion(&version);
  c.stream =
      reinterpret_cast<cudaStream_t>(version < 13000 ? in_cuda_12 : in_cuda_13); // NOLINT(performance-no-int-to-ptr)
}

inline void set_volume(culprit_call& c, cudaPitchedPtr* made) {
  if (!made) return;
  c.result = &made->ptr;
  c.pitch = &made->pitch;
  c.stored_height = &made->ysize;
}

/// For cudaKernelNodeParams, and its later form.
template <class Kernel> void set_kernel_node(culprit_call& c, const Kernel& to) {
  const auto size = [](const auto& parts) { return dim3(parts.x, parts.y, parts.z); };
  set_launch(c, to.func, size(to.gridDim), size(to.blockDim), nullptr, to.sharedMemBytes, nullptr);
}

inline void set_node(culprit_call& c, const cudaKernelNodeParams* to) {
  if (to) set_kernel_node(c, *to);
}

inline void set_node(culprit_call& c, const cudaHostNodeParams* to) {
  if (!to) return;
  c.host_function = to->fn;
  c.host_data = to->userData;
}

/// A node's parameters, with the host function that the engine has put in the call.
template <class Parameters> class changed_parameters;

template <> class changed_parameters<const cudaHostNodeParams> {
public:
  changed_parameters(const cudaHostNodeParams* given, const culprit_call& c)
      : given_(given), changed_{c.host_function, c.host_data} {}
  const cudaHostNodeParams* get() const { return given_ ? &changed_ : nullptr; }

private:
  const cudaHostNodeParams* given_;
  cudaHostNodeParams changed_;
};

inline void set_node(culprit_call& c, const cudaGraphNodeParams* to) {
  if (!to) return;
  if (to->type == cudaGraphNodeTypeKernel) set_kernel_node(c, to->kernel);
  if (to->type == cudaGraphNodeTypeGraph) c.graph = to->graph.graph;
  if (to->type == cudaGraphNodeTypeEventRecord) c.event = to->eventRecord.event;
  if (to->type == cudaGraphNodeTypeWaitEvent) c.second_event = to->eventWait.event;
  if (to->type != cudaGraphNodeTypeHost) return;
  c.host_function = to->host.fn;
  c.host_data = to->host.userData;
}

template <> class changed_parameters<cudaGraphNodeParams> {
public:
  changed_parameters(cudaGraphNodeParams* given, const culprit_call& c) : given_(given), is_changed_(c.host_function) {
    if (!is_changed_) return;
    changed_ = *given;
    changed_.host.fn = c.host_function;
    changed_.host.userData = c.host_data;
  }
  cudaGraphNodeParams* get() { return is_changed_ ? &changed_ : given_; }

private:
  cudaGraphNodeParams* given_;
  bool is_changed_;
  cudaGraphNodeParams changed_{};
};

template <class Parameters>
changed_parameters<Parameters> with_host_function(Parameters* given, const culprit_call& c) {
  return {given, c};
}

} // namespace culprit::shims
