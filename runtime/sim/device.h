// One simulated device's context.
#pragma once

#include "runtime/sim/memory.h"

#include <driver_types.h>

#include <atomic>
#include <bitset>
#include <string>

namespace culprit::sim {

/// How far work has got. It is `waiting` while it polls for something, and `stuck` when it can be seen to go round in
/// circles. It is `held` while a thread that has failed waits for the host's verdict.
enum class progress : u8 { finished, waiting, stuck, held };

/// What the program can set, and cudaDeviceReset() takes back.
struct device_settings {
  unsigned flags = 0;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  std::size_t stack_size = 1024, printf_size = 1 << 20, heap_size = 8 << 20;
  /// These limit nothing.
  std::size_t pending_launches = 2048, sync_depth = 2, fetch_granularity = 64, persisting_cache = 0;
  std::bitset<max_devices> peers;
};

class program;
class image_table;

struct device {
  int ordinal = 0;
  address_space* memory = nullptr;
  program* code = nullptr;
  image_table* images = nullptr;
  device_settings settings;

  /// Once set, the context is gone for good.
  cudaError_t sticky = cudaSuccess;
  /// What ended it, as lines of text. Empty for a trap or a native assert.
  std::string fault;

  /// Each reset starts a new context. It is read without the machine's lock.
  std::atomic<u64> resets = 0;
  u64 launches = 0;
  /// Moves only when it is read or slept on, so that a run can be repeated.
  u64 clock = 0;
  u64 clock_reads = 0;
  u64 heap_used = 0;
  std::bitset<max_resident_blocks> taken_slots;
  u32 resident_threads = 0;
  /// The copies of error texts that device code has asked for.
  std::map<const char*, u64> error_texts;
  /// From printf. A GPU holds it back until the host waits.
  std::string output;

  /// Reserved at first use.
  u64 shared_windows = 0;
  undefined_bytes undefined_shared;
  /// The engine's detail::device_state for this context, once the option `detect` has been on.
  void* engine_state = nullptr;

  /// The shared memory of the block in `slot`. Like a GPU's, it holds whatever the last block left.
  u64 shared_window(u32 slot) {
    constexpr u64 stride = shared_window_size;
    if (shared_windows == 0) {
      shared_windows = reserve_pages(max_resident_blocks * stride, true);
      undefined_shared.cover(shared_windows, max_resident_blocks * stride);
    }
    return shared_windows + slot * stride;
  }

  void kill(cudaError_t code, std::string text = "") {
    if (sticky != cudaSuccess) return;
    sticky = code;
    fault = std::move(text);
  }
};

} // namespace culprit::sim
