// The runtime API: kernels' attributes and occupancy.
#include "runtime/sim/hardware.h"
#include "runtime/sim/launch.h"

using namespace culprit::sim;

namespace {

cudaError_t give_occupancy(int* blocks, const void* stub, int threads, std::size_t shared) {
  return with_kernel(stub, [&](session& s, const kernel& code) {
    if (threads <= 0) return cudaErrorInvalidValue;
    return give(blocks, shared > code.max_dynamic_shared(s.gpu.ordinal) ? 0 : code.occupancy(threads, shared));
  });
}

} // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* out, const void* stub) {
  return with_kernel(stub, [&](session& s, const kernel& code) {
    cudaFuncAttributes found{};
    found.sharedSizeBytes = code.static_shared;
    found.constSizeBytes = code.constant_size;
    found.localSizeBytes = code.code->size;
    found.maxThreadsPerBlock = static_cast<int>(code.max_threads());
    // Registers are never allocated, so this is the most that could never limit a launch.
    found.numRegs = hardware::registers / hardware::max_threads;
    found.ptxVersion = found.binaryVersion = hardware::major * 10 + hardware::minor;
    found.maxDynamicSharedSizeBytes = static_cast<int>(code.max_dynamic_shared(s.gpu.ordinal));
    found.preferredShmemCarveout = code.devices[s.gpu.ordinal].carveout;
    return give(out, found);
  });
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return with_kernel(stub, [&](session& s, kernel& code) {
    kernel::on_device& settings = code.devices[s.gpu.ordinal];
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value >= 0 &&
        u64{code.static_shared} + value <= hardware::max_shared)
      return give(&settings.max_dynamic_shared, value);
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout && value >= -1 && value <= 100)
      return give(&settings.carveout, value);
    return cudaErrorInvalidValue;
  });
}

// Only a preference, which a GPU may ignore too.
cudaError_t cudaFuncSetCacheConfig(const void* stub, cudaFuncCache) {
  return with_kernel(stub, [](session&, kernel&) { return cudaSuccess; });
}

#if CUDART_VERSION >= 12030
cudaError_t cudaFuncGetName(const char** name, const void* stub) {
  return with_kernel(stub, [&](session&, const kernel& code) { return give(name, code.mangled_name); });
}
#endif

#if CUDART_VERSION >= 12040
cudaError_t cudaFuncGetParamInfo(const void* stub, std::size_t index, std::size_t* offset, std::size_t* size) {
  return with_kernel(stub, [&](session&, const kernel& code) {
    if (index >= code.code->parameters.count) return cudaErrorInvalidValue;
    const parameter& place = code.code->parameters.first[index];
    if (size) *size = place.size;
    return give(offset, place.offset);
  });
}
#endif

#if CUDART_VERSION >= 12010
cudaError_t cudaGetKernel(cudaKernel_t* out, const void* stub) {
  return with_kernel(stub, [&](session&, const kernel&) { return give(out, const_cast<void*>(stub)); });
}
#endif

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub, int threads,
                                                          std::size_t shared) {
  return give_occupancy(blocks, stub, threads, shared);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub, int threads,
                                                                   std::size_t shared, unsigned) {
  return give_occupancy(blocks, stub, threads, shared);
}
