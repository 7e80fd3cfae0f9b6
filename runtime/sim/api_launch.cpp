// The runtime API: launches. Compiled for each kind of default stream.
#include "runtime/sim/grid.h"
#include "runtime/sim/launch.h"

#include <span>

using namespace culprit::sim;

namespace {

constexpr cudaError_t bad_shape = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;

bool is_within(dim3 size, extent limit) { return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z; }

cudaError_t launch(const void* stub, dim3 blocks, dim3 threads, void** arguments, std::size_t shared,
                   cudaStream_t handle, bool is_cooperative) {
  return with_kernel(stub, [&](session& s, const kernel& code) {
    const std::shared_ptr<stream> on = s.find_stream(or_default(handle));
    if (!on || &on->gpu != &s.gpu) return cudaErrorInvalidResourceHandle;
    if (!is_within(blocks, hardware::max_grid) || !is_within(threads, hardware::max_block)) return bad_shape;
    const u32 block_size = threads.x * threads.y * threads.z;
    if (block_size > hardware::max_threads) return bad_shape;
    if (block_size > code.max_threads() || code.static_shared > hardware::default_shared) return cudaErrorInvalidValue;
    if (shared > code.max_dynamic_shared(s.gpu.ordinal)) return cudaErrorInvalidValue;
    if (!arguments && code.code->parameters.count != 0) return cudaErrorInvalidValue;
    if (is_cooperative &&
        u64{blocks.x} * blocks.y * blocks.z > u64{code.occupancy(block_size, shared)} * hardware::multiprocessors)
      return cudaErrorCooperativeLaunchTooLarge;

    const launch_shape shape{
        {blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z}, static_cast<u32>(shared), is_cooperative};
    auto work = std::make_shared<grid>(s.gpu, code, shape, arguments, s.chosen.seed);
    s.all.queue.submit(on, {[work = std::move(work)](bool give_up) { return work->run(give_up); }});
    return cudaSuccess;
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
    else if (attribute.id != cudaLaunchAttributeIgnore && attribute.id != cudaLaunchAttributePriority)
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
