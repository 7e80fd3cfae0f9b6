// Happens-before: which earlier accesses of a launch are ordered before what a thread does now.
//
// Barriers and warp operations take only a time each. Vector clocks are made only by fences and atomics: a fence *releases* what
// its thread knows, an atomic write leaves that at its address, an atomic read *sees* it there, and the reader's fence makes it known.
#pragma once

#include "runtime/sim/detect/clock.h"
#include "runtime/sim/detect/shadow.h"
#include "runtime/sim/detect/stamp.h"
#include "runtime/sim/hardware.h"

#include <array>
#include <span>
#include <unordered_map>

namespace culprit::sim {

/// What the blocks of one launch share.
struct launch_order {
  launch_order(shadow_memory& shadow, u64 blocks);
  launch_order(const launch_order&) = delete;
  launch_order& operator=(const launch_order&) = delete;
  ~launch_order() { shadow.refund(charged); }

  shadow_memory& shadow;
  /// Where a stamp's block number starts.
  u32 block_shift;
  /// By address: what has been released to the whole device there.
  std::unordered_map<u64, vector_clock> released;
  u64 charged = 0;
};

class block_order {
public:
  explicit block_order(launch_order& launch)
      : launch_(launch), block_unit_(u64{1} << launch.block_shift),
        thread_bits_(-block_unit_ | (stamp::tick - (1 << stamp::rank_shift))) {}

  void start(u64 block_number, u32 threads);

  /// The block's number and time, as a stamp has them.
  u64 now() const { return now_; }
  u64 block_of(u64 access) const { return access >> launch_.block_shift; }
  bool is_of_this_block(u64 access) const { return (access ^ now_) < block_unit_; }
  bool are_of_one_block(u64 a, u64 b) const { return (a ^ b) < block_unit_; }
  bool are_of_one_thread(u64 a, u64 b) const { return ((a ^ b) & thread_bits_) == 0; }
  /// Whether nothing has ordered any two of the block's threads since its last barrier.
  bool has_only_barriers() const { return now_ == barrier_time_ && views_.empty(); }
  /// Whether an access of this block is ordered before all that its threads do from now on.
  bool is_before_barrier(u64 access) const { return access < barrier_time_; }
  u64 barrier_time() const { return barrier_time_; }
  /// `is_fresh` says that the thread's own access skips its multiprocessor's cache, and so needs no fence after the atomic read.
  bool is_ordered(u64 access, u32 rank, bool is_fresh) const;

  /// All the threads that have not ended have met.
  void meet_in_block();
  /// Only these have.
  void meet_at_counted_barrier(std::span<const u32> ranks);
  /// `is_whole` says that the mask left no lane out.
  void meet_in_warp(u32 warp, u32 lanes, bool is_whole);

  void acquire(u32 rank, bool is_for_block);
  void release(u32 rank, bool is_for_block);
  void read_atomically(u32 rank, u64 address, bool is_for_block);
  void write_atomically(u32 rank, u64 address, bool is_for_block);

private:
  static constexpr u32 max_warps = hardware::max_threads / warp_size;

  /// One thread's clocks. Each pair is for the scope of the block and that of the device.
  struct view {
    vector_clock known;
    vector_clock seen_in_block, seen_on_device;
    vector_clock released_in_block, released_on_device;

    void join(const view& other);
  };
  using lane_times = std::array<u64, warp_size>;

  u64 advance();
  view& view_of(u32 rank);
  void share_views(std::span<const u32> ranks, const vector_clock& also_known);
  /// `group` is a rank, or one of the numbers above those that stand for a warp or the whole block.
  vector_clock own_clock(u32 group, u64 time) const;
  bool has(const vector_clock& clock, u64 access) const;

  launch_order& launch_;
  /// The lowest bit of a stamp's block number; and all of that number's bits with those of the rank.
  const u64 block_unit_, thread_bits_;
  u32 threads_ = 0;
  u64 now_ = 0, barrier_time_ = 0;
  /// When all of each warp last met.
  std::array<u64, max_warps> warp_times_{};
  /// By rank: before when it knows each lane of its warp. Empty until only some lanes have met.
  std::vector<lane_times> lane_times_;
  /// By rank. Empty until a fence or an atomic has given a thread a clock.
  std::vector<view> views_;
  bool views_differ_ = false;
  /// By address: what has been released to this block there.
  std::unordered_map<u64, vector_clock> released_;
};

} // namespace culprit::sim
