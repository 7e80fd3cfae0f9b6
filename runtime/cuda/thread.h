// What the runtime keeps for each host thread.
#pragma once

#include "runtime/cuda/history.h"

#include <atomic>
#include <string>
#include <vector>

namespace culprit::runtime {

struct outcome;

/// What a shim saw of the thread's last launch, for the check that follows it.
struct launch_note {
  launch made;
  cudaError_t status;
  /// No check has followed it yet.
  bool is_fresh;
  bool is_captured;
  /// Under validate_args: the number, from 1, and value of a pointer argument that the device cannot reach.
  unsigned bad_argument;
  const void* bad_pointer;
};

/// What a shim saw of the thread's last failed call.
struct call_note {
  const char* function;
  cudaError_t status;
  std::uint64_t bytes;
  transfer_direction direction;
};

/// What a call that waited knows to have ended.
struct wait_scope {
  enum class extent : std::uint8_t { unknown, stream, device } covers;
  u64 stream_key;
  /// Launches up to this epoch have ended, if it succeeded. 0 where that is not certain.
  u64 epoch;
};

struct thread_extras {
  std::shared_ptr<const failure_report> last_report;
  /// The failure whose code the program was last given.
  std::shared_ptr<const outcome> handed;
  std::vector<std::string> labels;
  std::vector<u64> outer_label_numbers;
};

/// Plain data, so that it outlasts the thread's destructors, which may use CUDA.
struct thread_state {
  u32 id;
  /// The rewritten calls that are under way.
  u32 open_calls;
  u64 label_number;
  /// An error that cudaGetLastError() owes the program, though cudart no longer has it.
  cudaError_t owed_error;
  launch_note last_launch;
  call_note last_call;
  wait_scope last_wait;
  const void* last_allocation;
  thread_extras* extras;
  /// For other threads, which must not take a failure that this one is about to raise.
  std::atomic<bool> is_waiting, may_check_soon;
};

} // namespace culprit::runtime

extern "C" {
[[gnu::visibility("default")]] inline constinit thread_local culprit::runtime::thread_state culprit_v1_thread{};
}

namespace culprit::runtime {

void register_thread(thread_state& state);

inline thread_state& this_thread() {
  thread_state& state = culprit_v1_thread;
  if (!state.extras) [[unlikely]]
    register_thread(state);
  return state;
}

enum class thread_activity : std::uint8_t { gone, elsewhere, may_check_soon, waiting };
thread_activity activity_of(u32 thread);

/// While it lives, the runtime's own CUDA calls break no capture and leave the last error as it was.
class quiet_calls {
public:
  quiet_calls();
  quiet_calls(const quiet_calls&) = delete;
  quiet_calls& operator=(const quiet_calls&) = delete;
  ~quiet_calls();

private:
  cudaError_t last_error_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Clears the last error, which an exception has taken the place of.
void consume_last_error();

} // namespace culprit::runtime
