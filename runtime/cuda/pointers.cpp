#include "runtime/cuda/pointers.h"

#include "runtime/core/values.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/thread.h"

#include <sys/mman.h>
#include <unistd.h>

namespace culprit::runtime {
namespace {

cudaPointerAttributes attributes_of(const void* pointer) {
  const quiet_calls quiet;
  // A later toolkit's struct may be longer than this one's.
  struct {
    cudaPointerAttributes attributes;
    char room[128];
  } padded{};
  if (cudaPointerGetAttributes(&padded.attributes, pointer) != cudaSuccess) padded = {};
  return padded.attributes;
}

bool is_mapped(const void* pointer) {
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(pointer) & -static_cast<std::uintptr_t>(getpagesize());
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(page), 1, &resident) == 0; // NOLINT(performance-no-int-to-ptr)
}

} // namespace

bool is_device_memory(const void* pointer) {
  const cudaMemoryType type = attributes_of(pointer).type;
  return type == cudaMemoryTypeDevice || type == cudaMemoryTypeManaged;
}

bool is_device_only_memory(const void* pointer) { return attributes_of(pointer).type == cudaMemoryTypeDevice; }

bool device_can_reach(const void* pointer) {
  for (const void* byte : {pointer, static_cast<const void*>(static_cast<const char*>(pointer) - 1)})
    if (attributes_of(byte).type != cudaMemoryTypeUnregistered) return true;
  const quiet_calls quiet;
  int reaches_pageable = 0;
  cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, current_device());
  return reaches_pageable && is_mapped(pointer);
}

std::string pointer_description(const void* pointer) {
  if (!pointer) return "a null pointer";
  const std::string address = value_text(detail::pointer_value, reinterpret_cast<u64>(pointer), "");
  const cudaPointerAttributes attributes = attributes_of(pointer);
  switch (attributes.type) {
  case cudaMemoryTypeDevice: return address + ": device memory on device " + std::to_string(attributes.device);
  case cudaMemoryTypeManaged: return address + ": managed memory";
  case cudaMemoryTypeHost: return address + ": pinned host memory";
  default: return address + (is_mapped(pointer) ? ": pageable host memory" : ": not mapped");
  }
}

} // namespace culprit::runtime
