// Finds work that never ends because of a failure: the failed kernel itself, or other work that waits for a write which the
// failed thread never made. Plain CUDA would have ended both at once. It is plain data.
#pragma once

#include "runtime/failures/delivery.h"
#include "runtime/launches/history.h"

namespace culprit::runtime {

/// Work that was on one stream when a failed kernel was released, and that has not been seen to end.
struct watched_work {
  enum class reason : std::uint8_t {
    failed_kernel,
    /// A kernel that is not known never to wait.
    may_wait,
    /// No launch was seen there, but unseen code may have queued a wait for a value.
    unseen
  } why;
  std::shared_ptr<failure> cause;
  stream_id stream;
  moment until;
  running_time since;
};

class hang_watch {
public:
  /// Starts to watch the work that is in flight now. What the program submits after it has been told is its own business.
  void watch(const std::shared_ptr<failure>& cause, const launch_history& history, const hold_rules& rules);
  /// Also watches the kernels that have been submitted since, by a program that has not been told yet.
  void watch_later_work(const std::shared_ptr<failure>& cause, const launch_history& history, running_time now);
  void drop_ended(const launch_history& history);

  bool is_empty() const { return watched_.empty(); }
  bool is_watched(stream_id stream) const { return watched_.contains(stream); }

  /// Work that has run past hang_timeout, or nothing. `busy` are the streams that have just been asked, and are still busy.
  std::optional<watched_work> find_stuck(const launch_history& history, std::span<const stream_id> busy,
                                         std::span<const observer> observers, const hold_rules& rules) const;
  void stop_watching(const failure& cause);

private:
  void add(watched_work work);

  /// By stream: the oldest, and the newest. Whatever lies between ends before the newest does.
  std::map<stream_id, std::vector<watched_work>> watched_;
};

} // namespace culprit::runtime
