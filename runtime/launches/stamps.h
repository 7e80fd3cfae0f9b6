// Tells apart equal launches that are in flight together on different streams, or from different threads.
//
// Such launches are *twins*: their records would look alike. A *stamp* is a tiny kernel, launched just before a twin, that
// writes down its own grid id. Every earlier launch has a lower id than the stamp, and the twin a higher one.
#pragma once

#include "runtime/launches/attribution.h"
#include "runtime/launches/history.h"

#include <array>

namespace culprit::runtime {

inline constexpr size_t stamp_count = 4096;

/// One for each context. It is plain data, but for `written`, which the stamps fill in.
class stamp_log {
public:
  /// Takes note of a launch that is about to be submitted. Returns whether it should get a stamp.
  ///
  /// A stamp costs as much as a launch. So one thread that spreads launches over streams as fast as it can gets only as many as
  /// grant_stamps() has allowed, unless `spares_no_cost`. Its kernels are short, and are told apart while the failed one is held.
  bool wants_stamp(const launch& next, const launch_history& history, bool spares_no_cost);
  void grant_stamps(seconds elapsed);

  /// Returns the index in `written` that a stamp is to write to, or nothing if there is no room.
  std::optional<size_t> add(moment number, stream_id stream, std::span<u64, stamp_count> written);
  /// For a stamp that could not be launched.
  void withdraw(size_t index) { entries_[index] = {}; }

  /// Those that say anything about the launches from `oldest` on.
  std::vector<stamp> read(moment oldest, std::span<u64, stamp_count> written) const;

private:
  static constexpr double most_granted = 64;

  struct latest_launch {
    stream_id stream = 0;
    thread_id thread = 0;
    moment number = 0;
    u64 size_hash = 0;
  };

  /// By the top byte of a hash of the grid's and block's size. A collision only costs a stamp.
  std::array<latest_launch, 256> latest_{};
  double granted_ = most_granted;
  std::vector<stamp> entries_;
  size_t next_ = 0;
};

} // namespace culprit::runtime
