// The runtime's memory on each device, and the *binding* that points every unit's module at it.
#pragma once

#include "runtime/core/registry.h"
#include "runtime/cuda/own_kernels.h"
#include "runtime/cuda/real.h"

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>

namespace culprit::runtime {

inline constexpr int max_devices = 64;
using steady = std::chrono::steady_clock;

/// Pinned. It is the runtime's own allocation, so it can still be read after a reset, and after cudart has gone.
struct pinned_memory {
  detail::host_page page;
  /// By launch number.
  grid_stamp stamps[1024];
  /// Copies to and from the device go through here, so that they never block.
  alignas(64) unsigned char scratch[192 << 10];
};

struct device {
  int ordinal = 0;
  /// Equal to the table's when every unit is bound here.
  std::atomic<u32> generation = 0;
  /// Null while the device has no state: before the first launch, after a reset, or in a program with no device site.
  std::atomic<pinned_memory*> pinned = nullptr;

  // The rest needs the table's mutex.
  detail::device_state* state = nullptr;
  /// Private, and not ordered with any of the program's.
  cudaStream_t stream = nullptr;
  size_t units_bound = 0;
  bool has_launched = false;
  pinned_memory* spare = nullptr;
  /// These two are set before `pinned` is.
  pinned_memory* pinned_on_device = nullptr;
  own_kernels kernels;

  /// These are queued on the private stream, and finish() waits for them. Each needs quiet_calls and the device current.
  void queue_write(void* to, const void* from, size_t bytes);
  [[nodiscard]] bool read(void* to, const void* from, size_t bytes);
  /// False if the copies failed, or have not ended in a time that only a stuck driver would take.
  [[nodiscard]] bool finish();

private:
  size_t scratch_used_ = 0;
};

struct device_table {
  device_table();

  /// Guards the devices, and the failures found on them.
  std::mutex mutex;
  std::atomic<u32> generation = 1;
  /// One more than the highest ordinal that has been used.
  std::atomic<int> used = 0;
  std::atomic<int> count = 0;
  std::array<device, max_devices> all;
};

device_table& devices();

/// Makes no CUDA call on a machine with one device.
int current_device();

/// Makes a device current for a scope.
class on_device {
public:
  explicit on_device(int ordinal);
  on_device(const on_device&) = delete;
  on_device& operator=(const on_device&) = delete;
  ~on_device();

private:
  int previous_ = -1;
};

void bind_units(device& target);

/// Before each launch.
inline void ensure_bound(int ordinal) {
  device_table& table = devices();
  if (table.all[ordinal].generation.load(std::memory_order_acquire) != table.generation.load(std::memory_order_relaxed))
      [[unlikely]]
    bind_units(table.all[ordinal]);
}

/// Forgets what a reset is about to destroy. Needs the table's mutex.
void unbind(device& target);

/// Tells the bound devices of a change to the option `stop`.
void publish_stop_mode();

/// Whether any unit was built with --bounds.
bool any_unit_checks_bounds();

} // namespace culprit::runtime
