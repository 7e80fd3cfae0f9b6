// A stack on which device threads run, and what a thread asks of its block when it stops.
#pragma once

#include "runtime/sim/abi.h"

#include <array>
#include <memory>
#include <unordered_map>

namespace culprit::sim {

class block;
struct block_watch;

/// A turn is a prime number of laps, so that a thread in nested loops is not always stopped at the same iteration and
/// taken to be stuck.
constexpr s32 laps_per_turn = 65521 - 1;

enum class stop_reason : u8 {
  exit,
  /// The context is gone.
  failure,
  /// `detect` has found a fault, and the launch ends.
  finding,
  /// The processor refused an access to `address`.
  page_fault,
  poll,
  preempted,
  held,
  converge,
  block_barrier,
  warp_barrier,
  ballot,
  shuffle,
  match,
};

struct request {
  stop_reason reason = stop_reason::exit;
  location where = nullptr;
  /// A warp operation's mask, or a barrier's number.
  u32 group = 0;
  /// A shuffle's source lane, or a barrier's thread count.
  u32 operand = 0;
  u64 value = 0;
  u64 address = 0;
};

/// Remembers the last few values.
class recent_values {
public:
  /// Whether `value` is among them.
  bool add(u64 value) {
    for (const u64 known : values_)
      if (known == value) return true;
    values_[next_++ % values_.size()] = value;
    return false;
  }

private:
  std::array<u64, 8> values_{};
  u8 next_ = 0;
};

class fiber : public thread_context {
public:
  fiber();
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;
  ~fiber();

  static fiber& of(thread_context& t) { return static_cast<fiber&>(t); }

  /// Makes the next resume() enter `kernel_code`. Whatever ran before is dropped: device code has nothing to unwind.
  void start(void (*kernel_code)(thread_context&));
  /// Runs until the thread stops.
  void resume();
  /// On the fiber: hands `asked` to the block, and returns the answer.
  u32 stop(const request& what);
  [[noreturn]] void end(stop_reason reason);
  /// Of a stopped thread's registers, stack and local memory.
  u64 state_hash() const;

  location or_caller(location where) const { return where ? where : caller; }
  bool is_shared(u64 address) const { return sim::is_shared(block->shared, address); }

  sim::block* owner = nullptr;
  /// Null unless the launch runs watched code.
  block_watch* watch = nullptr;
  /// By address.
  std::unordered_map<u64, taint> private_taints;
  /// Set when it is resumed only to report that it waits in vain for that thread.
  const fiber* waits_in_vain_for = nullptr;
  /// The last error of the device runtime, and the thread whose it is.
  int device_error = 0;
  const thread_index* device_error_of = nullptr;
  request asked;
  u32 answer = 0;
  /// The thread that last ran out of patience here.
  const thread_index* impatient = nullptr;
  recent_values polls, states;

private:
  struct entry;

  u64 pages_ = 0;
  void (*code_)(thread_context&) = nullptr;
  void* context_ = nullptr;
  void* scheduler_ = nullptr;
};

/// Fibers are kept for reuse, so their number follows the threads that wait at once rather than the grid.
std::unique_ptr<fiber> take_fiber();
void give_back(std::unique_ptr<fiber> spare);

} // namespace culprit::sim
