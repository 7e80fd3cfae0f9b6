// The runtime API: what a device is.
#include "runtime/sim/hardware.h"
#include "runtime/sim/machine.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

using namespace culprit::sim;

namespace {

constexpr int memory_clock_khz = 1000000;

void set_image_limits(cudaDeviceProp& p) {
  using namespace hardware;
  p.maxTexture1D = p.maxSurface1D = p.maxTexture2D[0] = p.maxSurface2D[0] = p.maxTexture2DLinear[0] = max_texture_width;
  p.maxTexture2D[1] = p.maxSurface2D[1] = p.maxTexture2DLinear[1] = max_texture_height;
  p.maxTexture2DLinear[2] = max_linear_texture_width;
  p.maxTextureCubemap = p.maxSurfaceCubemap = max_texture_depth;
  for (int* sizes : {p.maxTexture3D, p.maxSurface3D, p.maxTexture2DLayered, p.maxSurface2DLayered})
    std::fill_n(sizes, 3, max_texture_depth);
  p.maxTexture1DLayered[0] = p.maxSurface1DLayered[0] = max_texture_depth;
  p.maxTexture1DLayered[1] = p.maxSurface1DLayered[1] = p.maxTexture2DLayered[2] = p.maxSurface2DLayered[2] =
      max_texture_layers;
}

/// What the simulator lacks, such as mipmaps, is 0.
cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp p{};
  std::strcpy(p.name, "culprit simulator");
  std::snprintf(p.uuid.bytes, sizeof p.uuid.bytes, "culprit sim %u", static_cast<u8>(ordinal));
  p.major = hardware::major;
  p.minor = hardware::minor;
  p.totalGlobalMem = hardware::memory;
  p.totalConstMem = hardware::constant_memory;
  p.sharedMemPerBlock = hardware::default_shared;
  p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = hardware::max_shared;
  p.regsPerBlock = p.regsPerMultiprocessor = hardware::registers;
  p.warpSize = warp_size;
  p.memPitch = INT32_MAX;
  p.maxThreadsPerBlock = hardware::max_threads;
  std::memcpy(p.maxThreadsDim, &hardware::max_block, sizeof p.maxThreadsDim);
  std::memcpy(p.maxGridSize, &hardware::max_grid, sizeof p.maxGridSize);
  p.textureAlignment = p.surfaceAlignment = hardware::allocation_alignment;
  p.texturePitchAlignment = hardware::texture_pitch_alignment;
  set_image_limits(p);
  p.multiProcessorCount = hardware::multiprocessors;
  p.maxThreadsPerMultiProcessor = hardware::threads_per_multiprocessor;
  p.maxBlocksPerMultiProcessor = hardware::blocks_per_multiprocessor;
  p.pciBusID = ordinal + 1;
  p.memoryBusWidth = 64;
  p.l2CacheSize = 1 << 20;
  p.asyncEngineCount = p.concurrentKernels = p.streamPrioritiesSupported = p.cooperativeLaunch = 1;
  p.canMapHostMemory = p.unifiedAddressing = p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = 1;
  p.managedMemory = p.concurrentManagedAccess = p.memoryPoolsSupported = 1;
#if CUDART_VERSION < 13000
  p.clockRate = hardware::clock_khz;
  p.memoryClockRate = memory_clock_khz;
  p.deviceOverlap = 1;
#endif
  return p;
}

u64 attribute_of(const cudaDeviceProp& p, cudaDeviceAttr attribute) {
  switch (attribute) {
  case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
  case cudaDevAttrMaxBlockDimX: return p.maxThreadsDim[0];
  case cudaDevAttrMaxBlockDimY: return p.maxThreadsDim[1];
  case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[2];
  case cudaDevAttrMaxGridDimX: return p.maxGridSize[0];
  case cudaDevAttrMaxGridDimY: return p.maxGridSize[1];
  case cudaDevAttrMaxGridDimZ: return p.maxGridSize[2];
  case cudaDevAttrMaxSharedMemoryPerBlock: return p.sharedMemPerBlock;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: return p.sharedMemPerBlockOptin;
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return p.sharedMemPerMultiprocessor;
  case cudaDevAttrTotalConstantMemory: return p.totalConstMem;
  case cudaDevAttrWarpSize: return p.warpSize;
  case cudaDevAttrMaxPitch: return p.memPitch;
  case cudaDevAttrMaxRegistersPerBlock: return p.regsPerBlock;
  case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerMultiprocessor;
  case cudaDevAttrClockRate: return hardware::clock_khz;
  case cudaDevAttrMemoryClockRate: return memory_clock_khz;
  case cudaDevAttrGlobalMemoryBusWidth: return p.memoryBusWidth;
  case cudaDevAttrL2CacheSize: return p.l2CacheSize;
  case cudaDevAttrTextureAlignment: return p.textureAlignment;
  case cudaDevAttrTexturePitchAlignment: return p.texturePitchAlignment;
  case cudaDevAttrMaxTexture1DWidth: return p.maxTexture1D;
  case cudaDevAttrMaxTexture1DLinearWidth: return hardware::max_linear_texture_width;
  case cudaDevAttrMaxTexture2DWidth: return p.maxTexture2D[0];
  case cudaDevAttrMaxTexture2DHeight: return p.maxTexture2D[1];
  case cudaDevAttrMaxTexture3DWidth: return p.maxTexture3D[0];
  case cudaDevAttrMaxTexture3DHeight: return p.maxTexture3D[1];
  case cudaDevAttrMaxTexture3DDepth: return p.maxTexture3D[2];
  case cudaDevAttrSurfaceAlignment: return p.surfaceAlignment;
  case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
  case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
  case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
  case cudaDevAttrComputeCapabilityMajor: return p.major;
  case cudaDevAttrComputeCapabilityMinor: return p.minor;
  case cudaDevAttrPciBusId: return p.pciBusID;
  case cudaDevAttrGpuOverlap:
  case cudaDevAttrAsyncEngineCount: return p.asyncEngineCount;
  case cudaDevAttrConcurrentKernels: return p.concurrentKernels;
  case cudaDevAttrStreamPrioritiesSupported: return p.streamPrioritiesSupported;
  case cudaDevAttrCooperativeLaunch: return p.cooperativeLaunch;
  case cudaDevAttrCanMapHostMemory: return p.canMapHostMemory;
  case cudaDevAttrUnifiedAddressing: return p.unifiedAddressing;
  case cudaDevAttrHostRegisterSupported: return p.hostRegisterSupported;
  case cudaDevAttrCanUseHostPointerForRegisteredMem: return p.canUseHostPointerForRegisteredMem;
  case cudaDevAttrManagedMemory: return p.managedMemory;
  case cudaDevAttrConcurrentManagedAccess: return p.concurrentManagedAccess;
  case cudaDevAttrMemoryPoolsSupported: return p.memoryPoolsSupported;
  default: return 0;
  }
}

} // namespace

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return with_machine([&](session& s) {
    return s.has_device(ordinal) ? give(properties, properties_of(ordinal)) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return with_machine([&](session& s) {
    if (!s.has_device(ordinal)) return cudaErrorInvalidDevice;
    if (attribute < cudaDevAttrMaxThreadsPerBlock || attribute >= cudaDevAttrMax) return cudaErrorInvalidValue;
    return give(value, attribute_of(properties_of(ordinal), attribute));
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int ordinal) {
  return with_machine([&](session& s) {
    if (!s.has_device(ordinal)) return cudaErrorInvalidDevice;
    const bool fits =
        text && size > 0 && std::snprintf(text, size, "0000:%02X:00.0", properties_of(ordinal).pciBusID) < size;
    return fits ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp* wanted) {
  // They are all alike.
  return with_machine([&](session&) { return wanted ? give(ordinal, 0) : cudaErrorInvalidValue; });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return with_context([&](session&) {
    if (least) *least = hardware::least_priority;
    if (greatest) *greatest = hardware::greatest_priority;
    return cudaSuccess;
  });
}
