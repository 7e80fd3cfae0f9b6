// Follows a thread through a call that waits: from saying what it covers, to finding the failure that it is to be told of.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// While it lives, the thread is in a call that the engine sees. If a held kernel stalls that call, the kernel is released.
class seen_call {
public:
  explicit seen_call(thread_state& thread) : thread_(thread) { thread.start(activity::in_call); }
  seen_call(const seen_call&) = delete;
  seen_call& operator=(const seen_call&) = delete;
  ~seen_call() {
    // The check after an open call may yet deliver the failure.
    if (state().has_undelivered_failure.load(std::memory_order_relaxed) && !thread_.open_calls) [[unlikely]]
      block_streams_again();
    if (thread_.doing() != activity::polling) thread_.start(activity::outside);
  }

private:
  void block_streams_again();

  thread_state& thread_;
};

/// Needs the ledger's mutex. Returns the thread's wait, begun now and covering nothing yet. Once the caller has said what it
/// covers, enter_wait() releases the kernels that it would wait for.
wait& begin_wait(thread_state& thread, wait_kind kind, context_id context);
void enter_wait(thread_state& thread, bool blocks);

/// Follows the call of cudart. With `settles`, its success shows that all that it covers has ended. Returns whether any failure
/// may be due; if so the wait stays unfinished until finish_wait().
bool leave_wait(thread_state& thread, context_state* context, cudaError_t status, bool settles);
/// `status` is what the program gets.
void finish_wait(thread_state& thread, cudaError_t status);

/// Calls `query` until it says something other than "not ready", or `limit` has passed. Meanwhile it releases the kernels that
/// fail, which a thread that is blocked in the driver must leave to the watchdog.
cudaError_t poll_until(context_state& context, const std::function<cudaError_t()>& query,
                       const std::function<seconds()>& limit);

/// The next failure that `at` is to be told of, or null. It waits a little for the failure's kernel to end.
/// `has_returned` says that the wait did; one that gave up is told only of kernels that have ended.
/// With `tells`, the failure is marked as told. Without, those that are reported already are passed over.
/// A callback of the program's takes only the failures of its own launches, since what it throws is dropped.
std::shared_ptr<failure> take_due(thread_state& thread, const wait& at, bool has_returned, bool tells);

} // namespace culprit::runtime
