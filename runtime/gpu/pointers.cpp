#include "runtime/gpu/pointers.h"

#include "runtime/gpu/last_error.h"
#include "runtime/report/values.h"

#include <sys/mman.h>
#include <unistd.h>

namespace culprit::runtime {
namespace {

cudaPointerAttributes attributes_of(const culprit_cudart& cudart, const void* pointer) {
  const quiet_calls quiet(cudart);
  // A later toolkit's struct may be longer than this one's.
  struct {
    cudaPointerAttributes attributes;
    char room[128];
  } padded{};
  if (cudart.cudaPointerGetAttributes(&padded.attributes, pointer) != cudaSuccess) padded = {};
  return padded.attributes;
}

bool is_mapped(const void* pointer) {
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(pointer) & -static_cast<std::uintptr_t>(getpagesize());
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(page), 1, &resident) == 0; // NOLINT(performance-no-int-to-ptr)
}

} // namespace

cudaMemoryType memory_type_of(const culprit_cudart& cudart, const void* pointer) {
  return attributes_of(cudart, pointer).type;
}

bool is_device_memory(const culprit_cudart& cudart, const void* pointer) {
  const cudaMemoryType type = memory_type_of(cudart, pointer);
  return type == cudaMemoryTypeDevice || type == cudaMemoryTypeManaged;
}

bool device_can_reach(const culprit_cudart& cudart, int device, const void* pointer) {
  for (const void* byte : {pointer, static_cast<const void*>(static_cast<const char*>(pointer) - 1)})
    if (memory_type_of(cudart, byte) != cudaMemoryTypeUnregistered) return true;
  const quiet_calls quiet(cudart);
  int reaches_pageable = 0;
  cudart.cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, device);
  return reaches_pageable && is_mapped(pointer);
}

std::string pointer_description(const culprit_cudart& cudart, const void* pointer) {
  if (!pointer) return "a null pointer";
  const std::string address = value_text(detail::pointer_value, reinterpret_cast<detail::u64>(pointer), "");
  const cudaPointerAttributes attributes = attributes_of(cudart, pointer);
  switch (attributes.type) {
  case cudaMemoryTypeDevice: return address + ": device memory on device " + std::to_string(attributes.device);
  case cudaMemoryTypeManaged: return address + ": managed memory";
  case cudaMemoryTypeHost: return address + ": pinned host memory";
  default: return address + (is_mapped(pointer) ? ": pageable host memory" : ": not mapped");
  }
}

} // namespace culprit::runtime
