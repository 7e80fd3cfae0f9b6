// Runs the blocks of one launch: one after another, and more at once only while those that run are waiting.
#pragma once

#include "runtime/sim/block.h"

namespace culprit::sim {

struct launch_shape {
  extent grid, block;
  u32 dynamic_shared = 0;
  bool is_cooperative = false;
};

class grid {
public:
  /// `code` is loaded, and the shape is within its limits. The arguments are copied.
  grid(device& gpu, const kernel& code, const launch_shape& shape, void** arguments, u64 seed);
  grid(const grid&) = delete;
  grid& operator=(const grid&) = delete;
  ~grid();

  /// If it is stuck and `give_up` is set, reports a deadlock.
  progress run(bool give_up);

private:
  void prepare();
  bool admit_block();
  void vacate(const block& leaving);
  u64 next_block_number();

  launch_state launch_;
  launch_shape shape_;
  u64 seed_;
  std::vector<u8> parameters_;
  block_context context_{};
  u64 block_count_, admitted_ = 0;
  /// The numbers of the next few blocks, last first.
  std::vector<u64> upcoming_;
  std::vector<std::unique_ptr<block>> resident_;
  /// Where the round of the resident blocks has got to. A held block interrupts it.
  std::size_t next_to_run_ = 0;
  bool any_finished_ = false;
  std::unique_ptr<block> spare_;
};

} // namespace culprit::sim
