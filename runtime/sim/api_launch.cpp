// The runtime API: launches. Compiled for each kind of default stream.
#include "runtime/sim/launch.h"
#include "runtime/sim/submit.h"

#include <span>

using namespace culprit::sim;

namespace {

/// These can make a launch quicker, or let it start sooner, and never change its result.
bool is_only_a_hint(cudaLaunchAttributeID id) {
  return id == cudaLaunchAttributeIgnore || id == cudaLaunchAttributePriority ||
         id == cudaLaunchAttributeAccessPolicyWindow || id == cudaLaunchAttributeProgrammaticStreamSerialization ||
         id == cudaLaunchAttributeMemSyncDomain || id == cudaLaunchAttributeMemSyncDomainMap;
}

cudaError_t launch(const void* stub, dim3 blocks, dim3 threads, void** arguments, std::size_t shared,
                   cudaStream_t handle, bool is_cooperative) {
  return with_kernel(stub, [&](session& s, const kernel&) {
    const std::shared_ptr<stream> on = s.find_stream(or_default(handle));
    if (!on || &on->gpu != &s.gpu) return cudaErrorInvalidResourceHandle;
    const auto bytes = static_cast<unsigned>(std::min<std::size_t>(shared, UINT32_MAX));
    work launch;
    const cudaError_t error = prepare_launch(s, {const_cast<void*>(stub), blocks, threads, bytes, arguments, nullptr},
                                             is_cooperative, launch);
    return error ? error : submit(s, on, std::move(launch));
  });
}

} // namespace

cudaError_t cudaLaunchKernel(const void* stub, dim3 blocks, dim3 threads, void** arguments, std::size_t shared,
                             cudaStream_t handle) {
  return launch(stub, blocks, threads, arguments, shared, handle, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 blocks, dim3 threads, void** arguments,
                                        std::size_t shared, cudaStream_t handle) {
  return launch(stub, blocks, threads, arguments, shared, handle, true);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub, void** arguments) {
  if (!config || (config->numAttrs != 0 && !config->attrs)) return note(cudaErrorInvalidValue);
  bool is_cooperative = false;
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id == cudaLaunchAttributeCooperative)
      is_cooperative = attribute.val.cooperative != 0;
    else if (!is_only_a_hint(attribute.id))
      return note(cudaErrorNotSupported);
  }
  return launch(stub, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, config->stream,
                is_cooperative);
}

// What `<<<>>>` calls from CUDA 13 on. The toolkit declares it only for nvcc.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif
extern "C" cudaError_t __cudaLaunchKernel(const void* stub, dim3 blocks, dim3 threads, void** arguments,
                                          std::size_t shared, cudaStream_t handle) {
  return launch(stub, blocks, threads, arguments, shared, handle, false);
}
