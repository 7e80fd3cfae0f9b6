// Which of the launches that read the table of --bounds have ended.
//
// A pool may hand out a block again while earlier launches, which are still queued, own it as it was. One table serves them
// all, so it can show such a change only when those have ended. Launches are numbered from 1, over all streams and contexts.
#pragma once

#include "runtime/gpu/context.h"
#include "runtime/launches/history.h"

#include <deque>

namespace culprit::runtime {

class launch_order {
public:
  /// The number of the latest launch.
  u64 latest() const { return has_unseen_launches_ ? never : latest_; }
  /// Whether the launch of that number, and every earlier one, is known to have ended.
  bool has_ended(u64 number) const { return number <= ended(); }
  u64 ended() const;
  /// Whether a kernel may come to use memory without any later launch being seen.
  bool may_be_reading() const { return has_unseen_launches_ || !has_ended(last_that_polls_); }

  /// Follows a launch. `handle` is its stream's.
  void add_launch(const gpu_context& context, const stream_name& on, cudaStream_t handle, bool polls);
  /// A kernel has been given to the driver API, whose launches cannot be seen.
  void add_unseen_launches() { has_unseen_launches_ = true; }
  /// From now on an event follows each launch. Without one, a launch is known to have ended only when all have.
  void record_events() { records_events_ = true; }

  void note_all_ended();
  /// Asks the events.
  void poll();
  /// Whether it is worth waiting for launches on `on`. It is not while one runs that has no event, or that was given up on.
  bool has_launches_on(const stream_name& on) const;
  void give_up_waiting() { given_up_until_ = latest_; }
  void forget_context(context_id context);

private:
  static constexpr u64 never = ~u64{0};

  struct own_event {
    cudaEvent_t handle;
    context_id context;
    const culprit_cudart* cudart;
  };
  struct running_launch {
    u64 number;
    own_event event;
  };

  u64 latest_ = 0, first_without_event_ = 0, last_that_polls_ = 0, given_up_until_ = 0;
  bool has_unseen_launches_ = false, records_events_ = false;
  /// Oldest first. No queue is empty.
  std::map<stream_name, std::deque<running_launch>> running_;
  std::vector<own_event> spare_events_;
};

} // namespace culprit::runtime
