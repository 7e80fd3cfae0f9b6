// Runs the blocks of one launch: one after another, and more at once only while those that run are waiting.
#pragma once

#include "runtime/sim/block.h"

namespace culprit::sim {

/// The options that decide how a launch runs.
struct run_options {
  u64 seed = 0;
  u32 detectors = 0;
};

class grid {
public:
  grid(device& gpu, kernel_launch launch, run_options options);
  grid(const grid&) = delete;
  grid& operator=(const grid&) = delete;
  ~grid();

  /// If it is stuck and `give_up` is set, reports a deadlock.
  progress run(bool give_up);

private:
  void prepare();
  progress run_blocks(bool give_up);
  progress run_children(bool give_up);
  bool admit_block();
  void vacate(const block& leaving);
  u64 next_block_number();

  const kernel_launch asked_;
  const launch_shape& shape_ = asked_.shape;
  const run_options options_;
  launch_state launch_;
  block_context context_{};
  u64 block_count_, admitted_ = 0;
  /// The numbers of the next few blocks, last first.
  std::vector<u64> upcoming_;
  std::vector<std::unique_ptr<block>> resident_;
  /// Where the round of the resident blocks has got to. A held block interrupts it.
  std::size_t next_to_run_ = 0;
  bool any_finished_ = false;
  std::unique_ptr<block> spare_;
  bool have_blocks_ended_ = false;
  std::unique_ptr<grid> running_child_;
};

} // namespace culprit::sim
