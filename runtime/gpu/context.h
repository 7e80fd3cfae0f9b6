// The engine's memory, stream and kernels in one CUDA context.
#pragma once

#include "runtime/gpu/driver.h"
#include "runtime/gpu/last_error.h"
#include "runtime/launches/stamps.h"

#include <atomic>
#include <mutex>

namespace culprit::runtime {

inline constexpr u32 gate_count = 64;

/// Pinned. It is the engine's own mapping, so it can still be read after the context has gone, and after cudart has.
struct pinned_memory {
  detail::host_page page;
  u64 stamps[stamp_count];
  /// By the gate's number: that number while it is closed.
  u32 gates[gate_count];
  /// Copies to and from the device go through here, so that they never block.
  alignas(64) unsigned char scratch[512 << 10];
};

class gpu_context {
public:
  /// `name` is the calling thread's current context.
  gpu_context(const culprit_context& name, const culprit_cudart& cudart);
  gpu_context(const gpu_context&) = delete;
  gpu_context& operator=(const gpu_context&) = delete;
  ~gpu_context();

  const culprit_context name;
  /// The copy through which the context was first seen. The engine makes its own calls through it.
  const culprit_cudart& cudart;
  const culprit_backend& backend;
  const bool is_primary;

  /// Null until create_state() has succeeded. That never happens in a program with no device site.
  pinned_memory* pinned() const { return pinned_.load(std::memory_order_acquire); }
  /// Whether it has been destroyed or reset out of sight, as far as can be told without using its handle.
  bool is_gone() const { return pinned() && !backend.is_still_pinned(pinned()); }

  /// These three launch the engine's own kernels, and return false if they cannot. They need an own_calls.
  bool launch_stamp(cudaStream_t stream, size_t index) const;
  bool launch_gate(cudaStream_t stream, u32 number) const;
  bool launch_trap() const { return pinned() && backend.launch_trap(kernels_, stream_); }
  /// It is not ordered with any of the program's streams. Valid once pinned() is.
  cudaStream_t private_stream() const { return stream_; }

  /// Guards the rest, each of which also needs an own_calls.
  std::timed_mutex gpu_mutex;

  cudaError_t create_state();
  detail::device_state* state() const { return state_; }
  /// The words of include/culprit/detail/call_notes.h, which the first call allocates. Null if there is no room for them.
  void* call_notes();
  /// Queued on the private stream. finish() waits for it.
  void queue_write(void* to, const void* from, size_t bytes);
  [[nodiscard]] bool read(void* to, const void* from, size_t bytes);
  /// False if the copies failed, or have not ended in a time that only a stuck driver would take.
  [[nodiscard]] bool finish();

private:
  cudaError_t pin(void* pages, size_t bytes, void** on_device) const;
  cudaError_t allocate_state();

  std::atomic<pinned_memory*> pinned_ = nullptr;
  pinned_memory *pages_ = nullptr, *pinned_on_device_ = nullptr;
  detail::device_state* state_ = nullptr;
  void* state_on_host_ = nullptr;
  void* call_notes_ = nullptr;
  cudaStream_t stream_ = nullptr;
  void* kernels_ = nullptr;
  size_t scratch_used_ = 0;
};

/// While it lives, `context` is the thread's current one, and calls of its cudart are quiet.
class own_calls {
public:
  explicit own_calls(const gpu_context& context)
      : backend_(context.backend), previous_(backend_.enter(&context.name)), quiet_(std::in_place, context.cudart) {}
  own_calls(const own_calls&) = delete;
  own_calls& operator=(const own_calls&) = delete;
  ~own_calls() {
    // With no context current, a call of cudart would create one.
    quiet_.reset();
    backend_.leave(previous_);
  }

private:
  const culprit_backend& backend_;
  std::intptr_t previous_;
  std::optional<quiet_calls> quiet_;
};

} // namespace culprit::runtime
