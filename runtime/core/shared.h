// State that is one for the whole process.
//
// Each program or shared object links its own copy of the runtime, since each may have its own copy of cudart. The copies
// share their data through symbols that the dynamic linker keeps unique, so a wait in one sees a failure launched in another.
// Change the `v1` in those names whenever the layout of anything behind them changes.
#pragma once

#include <atomic>
#include <cstdint>
#include <iterator>

extern "C" {
[[gnu::visibility("default")]] inline std::atomic<void*> culprit_v1_shared[16];
}

namespace culprit::runtime {

enum class shared_slot : std::uint8_t {
  options,
  registry,
  units,
  labels,
  output,
  threads,
  history,
  twins,
  graphs,
  devices,
  failures,
  allocations,
  kernel_names,
  watchdog
};

/// Made on first use, and never destroyed: static destructors launch kernels too.
template <class T, shared_slot Slot> T& shared() {
  std::atomic<void*>& slot = culprit_v1_shared[static_cast<int>(Slot)];
  void* existing = slot.load(std::memory_order_acquire);
  if (existing) [[likely]]
    return *static_cast<T*>(existing);
  T* made = new T();
  if (slot.compare_exchange_strong(existing, made)) return *made;
  delete made;
  return *static_cast<T*>(existing);
}

/// The next use makes a new one. The old one is left as it is, and reachable, so that it does not count as a leak.
inline void abandon(shared_slot slot) {
  static std::atomic<void*> abandoned[std::size(culprit_v1_shared)];
  abandoned[static_cast<int>(slot)] = culprit_v1_shared[static_cast<int>(slot)].exchange(nullptr);
}

} // namespace culprit::runtime
