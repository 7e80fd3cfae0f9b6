// How a failure reaches the program: thrown, as an abort, or printed and given as a code.
#pragma once

#include "runtime/cuda/diagnose.h"
#include "runtime/cuda/failure.h"

namespace culprit::runtime {

/// A place where the program's failures may be delivered.
struct check_point {
  enum class kind : std::uint8_t {
    /// Delivers only this thread's failures that have ended.
    launch,
    /// The same, for a call that asked and was told to ask again.
    glance,
    /// A wait that has returned: delivers whatever it may have covered.
    wait,
    /// A read of the last error: hands over what has been printed already.
    last_error
  } is;
  /// The rewritten site, or 0 in code that was not rewritten.
  u64 site = 0;
  /// A function of the library, which is called in order to throw.
  bool is_explicit = false;
  const void* return_address = nullptr;
};

/// Delivers the oldest failure that is due here, if any. Returns the status that the program is to see in place of `status`.
cudaError_t deliver(const check_point& at, cudaError_t status);

/// Reports a refused launch or a failed call at `at`, and throws or aborts unless the error is to be left to the program.
void raise_own_error(diagnosis found, const check_point& at, bool is_left_to_program);

/// Throws the failure whose code this thread was last given, if that code is `status`.
void rethrow_handed(cudaError_t status);

/// Prints the failure, and writes its JSON if `is_final`; each at most once. Needs the device table's mutex.
void publish(failure& failed, bool is_final);

/// Notes what a wait has shown, between its return and any delivery.
void finish_wait(const wait_scope& scope, cudaError_t status);

/// At the end of its scope, other threads may take this one's failures again: at once if it has waited, and otherwise after a
/// grace, since a wait often follows a launch.
class done_waiting {
public:
  explicit done_waiting(thread_state& thread, bool has_waited = true) : thread_(thread), has_waited_(has_waited) {}
  done_waiting(const done_waiting&) = delete;
  done_waiting& operator=(const done_waiting&) = delete;
  ~done_waiting() {
    thread_.is_waiting.store(false, std::memory_order_relaxed);
    if (has_waited_) thread_.may_check_soon.store(false, std::memory_order_relaxed);
  }

private:
  thread_state& thread_;
  bool has_waited_;
};

/// Runs `wait`, a call of cudart's that waits for the device, and does what must follow it.
template <class Wait> cudaError_t checked_wait(wait_scope scope, Wait wait) {
  thread_state& thread = this_thread();
  thread.is_waiting.store(true, std::memory_order_relaxed);
  thread.last_launch.is_fresh = false;
  const cudaError_t status = wait();
  finish_wait(scope, status);
  // A rewritten call delivers for itself, since it can throw.
  if (thread.open_calls) return status;
  const done_waiting done(thread);
  if (!needs_attention()) [[likely]]
    return status;
  return deliver({status == cudaErrorNotReady ? check_point::kind::glance : check_point::kind::wait}, status);
}

inline wait_scope stream_scope(cudaStream_t stream) {
  return {wait_scope::extent::stream, key_of_stream(stream, current_device(), this_thread().id), take_epoch()};
}
inline wait_scope device_scope() { return {wait_scope::extent::device, 0, take_epoch()}; }

} // namespace culprit::runtime
