// Streams, and the running of their work.
//
// Work stays queued until the host waits for it, and then runs on the waiting thread. Work that nobody asks for runs on
// a background thread after a while, since the host may be watching memory for its effects.
#pragma once

#include "runtime/sim/device.h"

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace culprit::sim {

using steady = std::chrono::steady_clock;
using lock = std::unique_lock<std::mutex>;

struct stream;
struct capture;

/// The point at which a stream has done its first `count` operations.
struct milestone {
  std::shared_ptr<stream> of;
  u64 count = 0;
};

struct operation {
  /// Called until it has finished. The argument says to report a deadlock if it is stuck. May be empty.
  std::function<progress(bool)> run = {};
  std::vector<milestone> after = {};
  /// Other operations are dropped once the context is gone.
  bool outlives_context = false;
  steady::time_point submitted = {};
};

struct stream {
  device& gpu;
  unsigned flags = 0;
  int priority = 0;
  u64 id = 0;
  /// The default stream, which waits for every blocking stream and is waited for by them.
  bool is_legacy = false;
  std::deque<operation> pending = {};
  u64 completed = 0;
  /// The capture that it is part of, or null; and the nodes that its next work will depend on.
  capture* capturing = nullptr;
  std::vector<cudaGraphNode_t> captured_tail = {};
  /// From cudaStreamSetAttribute. None changes a result.
  std::map<cudaStreamAttrID, cudaStreamAttrValue> attributes = {};
};

inline milestone end_of(const std::shared_ptr<stream>& s) { return {s, s->completed + s->pending.size()}; }

/// Every member but enter() is called with `mutex` held.
class work_queue {
public:
  explicit work_queue(std::mutex& mutex) : mutex_(mutex) {}

  /// Takes the lock for a call. A thread that runs a spinning kernel lets such a call in before it goes on.
  lock enter();

  milestone submit(const std::shared_ptr<stream>& to, operation work);
  /// All that a new operation on `s` would have to wait for.
  std::vector<milestone> predecessors(const std::shared_ptr<stream>& s) const;
  std::vector<milestone> all_work(const device& gpu) const;

  /// Runs what the milestones need. With a `patience`, returns false if that work is still waiting for something after
  /// so long, or is held. Lets go of the lock while it is.
  bool reach(lock& held, const std::vector<milestone>& goals, std::optional<steady::duration> patience = {});
  /// For the child of a fork(), which has none of its parent's threads.
  void forget_work();

private:
  progress advance(const milestone& goal, bool give_up);
  progress advance_all();
  void run_neglected_work();
  void pause(lock& held, progress state);

  std::mutex& mutex_;
  /// How many calls have asked for the lock, and how many have got it.
  std::atomic<u64> calls_arrived_ = 0, calls_entered_ = 0;
  /// The streams with pending work, in the order in which they got it.
  std::vector<std::shared_ptr<stream>> busy_;
  std::optional<steady::time_point> stuck_since_;
  bool has_background_thread_ = false;
};

} // namespace culprit::sim
