// Runs a call of cudart that waits, and tells it of a failure that it covers.
#pragma once

#include "runtime/calls/named_stream.h"
#include "runtime/process/deliver.h"

namespace culprit::runtime {

/// What one call waits for.
struct wait_plan {
  /// Each may be null.
  const named_stream* stream = nullptr;
  cudaEvent_t events[2] = {};
  bool covers_context = false;
  u64 covered_devices = 0;
  /// Its success shows that all of that has ended. A free, for one, need not have waited at all.
  bool settles = true;
  /// The call also puts work on `stream`.
  bool queues_work = false;
  bool is_query = false;
  /// It is sure to wait, and keeps other threads out of the driver while it does.
  bool locks_driver = false;
  /// It is likely to have waited for `stream`, so a query afterwards may show what its success does not.
  bool settles_if_idle = false;
  /// Programs seldom look at its result: it is made by destructors, and by the deleters of smart pointers.
  bool is_often_discarded = false;
};

/// Whether a failure, now or soon, could leave a kernel that is in flight waiting for ever.
bool may_hang();

/// Makes the call and follows it. Returns cudart's own status, and whether a failure may be due.
std::pair<cudaError_t, bool> follow_wait(thread_state& thread, const culprit_cudart& cudart, const wait_plan& plan,
                                         const std::function<cudaError_t()>& call);

/// For a shim whose wait may have a failure due. Returns the status that the program is to see.
cudaError_t deliver_in_shim(thread_state& thread, const culprit_cudart& cudart, cudaError_t status,
                            bool is_often_discarded = false);

/// Both of those.
cudaError_t run_wait(thread_state& thread, const culprit_cudart& cudart, const wait_plan& plan,
                     const std::function<cudaError_t()>& call);

} // namespace culprit::runtime
