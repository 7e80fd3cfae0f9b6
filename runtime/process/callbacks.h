// Hands the queued notices (support/notices.h) to the program's callbacks. The caller must hold no lock.
//
// A callback may call CUDA and culprit, in the middle of the program's own call. So it runs with a thread_state of its own, as if
// on another thread: it changes neither what the interrupted call returns or throws, nor the last error.
#pragma once

#include "runtime/interface/binary.h"
#include "runtime/support/basics.h"
#include "runtime/support/notices.h"

namespace culprit::runtime {

/// `cudart` is the one whose last error is to be kept, or null. Within a callback it does nothing: the notices then wait until
/// that callback has returned.
void run_callbacks(whose_notices whose, const culprit_cudart* cudart);

/// For a thread that is about to return to the program.
inline void run_own_callbacks(const culprit_cudart* cudart) {
  if (has_notices.load(std::memory_order_relaxed)) [[unlikely]]
    run_callbacks(whose_notices::this_threads, cudart);
}

/// Waits until the watchdog's messenger has ended, or `limit` has passed.
void wait_for_messenger(seconds limit);

/// For the end of the process: hands over every thread's notices, and clears the callbacks. Later messages go to stderr.
void end_callbacks();

} // namespace culprit::runtime
