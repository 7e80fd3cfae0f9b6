// What a pointer points to.
#pragma once

#include <string>

namespace culprit::runtime {

/// Device or managed memory.
bool is_device_memory(const void* pointer);
/// Device memory that the host cannot use.
bool is_device_only_memory(const void* pointer);
/// Whether a kernel on the current device may use it, or it is the end of something that a kernel may use.
bool device_can_reach(const void* pointer);

std::string pointer_description(const void* pointer);

} // namespace culprit::runtime
