// Runs the threads of one block.
//
// A thread runs until it ends or has to wait. Threads that never wait follow one another on one fiber; one that does
// keeps that fiber, and the next starts on another. Threads that can go on take their turns first in, first out.
#pragma once

#include "runtime/sim/detect/watch.h"
#include "runtime/sim/fiber.h"
#include "runtime/sim/hardware.h"
#include "runtime/sim/program.h"

#include <deque>
#include <functional>
#include <random>
#include <vector>

namespace culprit::sim {

/// What the blocks of one launch share.
struct launch_state {
  device& gpu;
  const kernel& code;
  /// In the order in which they start.
  std::vector<thread_index> threads;
  /// Null for seed 0, under which everything happens in the natural order.
  std::unique_ptr<std::mt19937_64> random;

  /// Null unless the option `detect` is on.
  std::unique_ptr<launch_watch> watch = nullptr;
  /// It has ended early, at a finding.
  bool is_abandoned = false;

  struct child {
    kernel_launch launch;
    /// It runs after the others.
    bool is_tail;
    /// For a copy or a fill, which has no launch.
    std::function<void()> transfer;
  };
  /// What its threads have launched, which runs once they have all ended.
  std::deque<child> children = {};
  /// The launches whose arguments are being written, by the address of those.
  std::unordered_map<u64, kernel_launch> unsent_children = {};

  bool goes_on() const { return gpu.sticky == cudaSuccess && !is_abandoned; }

  /// Unlike std::shuffle, the same with every C++ library.
  template <class T> void shuffle(std::vector<T>& items) {
    if (!random) return;
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[(*random)() % left]);
  }
};

class block {
public:
  explicit block(launch_state& launch);
  block(const block&) = delete;
  block& operator=(const block&) = delete;
  ~block();

  /// The last block that this ran has finished.
  void start(const block_context& context);
  /// Until the block has finished, the context is gone, its threads only poll, or one is held.
  progress run();

  const block_context& context() const { return context_; }
  launch_state& launch() const { return launch_; }
  /// By rank. Those that have not started, or have ended, are null.
  const std::vector<std::unique_ptr<fiber>>& stopped_threads() const { return fibers_; }
  /// The first thread that waits at the barrier of `__syncthreads`, or null.
  const fiber* first_at_barrier() const { return barriers_[0].empty() ? nullptr : barriers_[0].front(); }

private:
  static constexpr u32 max_warps = hardware::max_threads / warp_size;

  struct warp {
    /// Masks of lanes: not ended, in a warp operation, and at an `activemask`.
    u32 live = 0, waiting = 0, converging = 0;
  };

  progress run_threads();
  /// Each returns the thread that stopped.
  fiber& run_new_threads();
  fiber& run_ready_thread();
  fiber& run_held_thread();
  void answer(fiber& thread);
  void retire(u32 rank);
  void note_poll(fiber& thread);
  void converge(fiber& thread);
  void release_warp_group(fiber& member);
  u32 warp_result(const fiber& thread, u32 lanes) const;
  void release_barrier(u32 id);
  void watch_warp_meeting(const fiber& member, u32 lanes);
  void watch_barrier(const std::vector<fiber*>& arrived);
  /// Under `detect=barrier`, makes a thread ready that can report a wrong mask. False if there is none.
  bool wake_thread_with_wrong_mask();
  bool is_complete(const std::vector<fiber*>& arrived) const;
  fiber& lane_of(const fiber& neighbour, u32 lane) const;

  launch_state& launch_;
  block_context context_{};
  std::optional<block_watch> watch_;
  u32 started_ = 0, live_ = 0;
  std::array<warp, max_warps> warps_;
  /// By rank.
  std::vector<std::unique_ptr<fiber>> fibers_;
  std::deque<fiber*> ready_;
  /// It goes on before any other.
  fiber* held_ = nullptr;
  std::array<std::vector<fiber*>, hardware::barriers> barriers_;
  /// Counts of polls since the last sign of progress: all of them, those that saw nothing new, and those that left the
  /// thread in a state that it had been in.
  u32 polls_ = 0, idle_polls_ = 0, circular_polls_ = 0;
};

} // namespace culprit::sim
