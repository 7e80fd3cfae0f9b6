// What is known of each kernel. Its name is noted as the program registers it, since a dead context can no longer be asked.
#pragma once

#include "runtime/launches/sites.h"
#include "runtime/support/names.h"

#include <array>
#include <atomic>

namespace culprit::runtime {

/// The option `detect` is, or has been, on for the simulator, where any kernel can then write a record.
inline constinit std::atomic<bool> simulator_has_detected = false;

/// It never changes or moves once it has been looked up.
struct kernel {
  /// Null for a prebuilt library's kernel, which was registered out of sight and has no site.
  const void* host_function = nullptr;
  function_name name;
  kernel_group group;

  bool has(detail::kernel_flags flag) const { return group.flags & flag; }
  bool may_reach(u64 site) const { return has(detail::reaches_unknown) || group.reached_sites.contains(site); }
  bool may_launch_children() const { return has(detail::launches_children) || has(detail::reaches_unknown); }
  bool is_pointer_parameter(size_t index) const;
  /// Whether a launch of it can write a record.
  bool is_checked() const {
    return !group.reached_sites.empty() || may_launch_children() ||
           simulator_has_detected.load(std::memory_order_relaxed);
  }
};

void register_kernel(const void* host_function, const char* symbol);
/// Notes that `handle`, a cudaKernel_t, stands for a kernel that is registered.
void register_kernel_handle(const void* handle, const void* host_function);

/// `function` is a kernel's host function or its handle.
const kernel& find_kernel(const void* function);

/// Rises with each registration, which may change what find_kernel() answers. Never 0.
inline constinit std::atomic<u64> kernel_registrations = 1;

/// The answers of find_kernel() that one thread has had lately. It gives them again without a lock.
class kernel_cache {
public:
  const kernel& find(const void* function) {
    entry& cached = entries_[reinterpret_cast<std::uintptr_t>(function) / 16 % entries_.size()];
    const u64 registrations = kernel_registrations;
    if (cached.function != function || cached.registrations != registrations) [[unlikely]]
      cached = {function, &find_kernel(function), registrations};
    return *cached.found;
  }

private:
  struct entry {
    const void* function = nullptr;
    const kernel* found = nullptr;
    u64 registrations = 0;
  };
  std::array<entry, 61> entries_;
};

} // namespace culprit::runtime
