// Launches stamps. runtime/launches/stamps.h says what they are for.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// Launches a stamp on `handle` that parts the launches numbered before `number` from those after it. `on` is that stream, or 0
/// for the private one. It needs the submission lock, and unlocks the ledger meanwhile. Returns where the stamp writes, or null.
inline u64* launch_stamp(ledger_lock& lock, context_state& context, moment number, stream_id on, cudaStream_t handle) {
  pinned_memory* const pinned = context.pinned();
  const std::optional<size_t> index = pinned ? context.stamps.add(number, on, pinned->stamps) : std::nullopt;
  if (!index) return nullptr;
  // It is in the log before the ledger is unlocked, which shows that the twin behind it has not started.
  lock.unlock();
  const auto try_to_launch = [&] {
    const own_calls own(context);
    // Unseen code may have begun a capture.
    return !is_capturing(context.cudart, handle).value_or(true) && context.launch_stamp(handle, *index);
  };
  const bool is_launched = try_to_launch();
  lock.lock();
  if (!is_launched) context.stamps.withdraw(*index);
  return is_launched ? &pinned->stamps[*index] : nullptr;
}

/// How long a thread waits for the submission lock, whose holder may be blocked on a full queue.
inline constexpr std::chrono::milliseconds submission_patience = 500ms;

} // namespace culprit::runtime
