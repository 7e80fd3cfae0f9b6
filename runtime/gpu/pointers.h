// What a pointer points to.
#pragma once

#include "runtime/interface/binary.h"

#include <string>

namespace culprit::runtime {

/// cudaMemoryTypeUnregistered is pageable memory, or none at all.
cudaMemoryType memory_type_of(const culprit_cudart& cudart, const void* pointer);
/// Device or managed memory.
bool is_device_memory(const culprit_cudart& cudart, const void* pointer);
/// Whether a kernel on `device` may use it, or it is the end of something that a kernel may use.
bool device_can_reach(const culprit_cudart& cudart, int device, const void* pointer);

std::string pointer_description(const culprit_cudart& cudart, const void* pointer);

} // namespace culprit::runtime
