// A mutex for the locks that every launch takes. A launch may cost about 150 ns more than in plain CUDA, and the calls into the C
// library that std::mutex makes would take most of that.
#pragma once

#include <atomic>
#include <chrono>

namespace culprit::runtime {

class quick_mutex {
public:
  bool try_lock() {
    int expected = unlocked;
    return state_.compare_exchange_strong(expected, locked, std::memory_order_acquire);
  }
  bool try_lock_for(std::chrono::nanoseconds limit) { return try_lock() || wait_and_lock(limit); }
  void lock() {
    while (!try_lock_for(std::chrono::hours(1))) [[unlikely]] {
    }
  }
  void unlock() {
    if (state_.exchange(unlocked, std::memory_order_release) == has_sleepers) [[unlikely]]
      wake_one();
  }

private:
  enum : int { unlocked, locked, has_sleepers };

  [[gnu::cold]] bool wait_and_lock(std::chrono::nanoseconds limit);
  [[gnu::cold]] void wake_one();

  std::atomic<int> state_ = unlocked;
};

} // namespace culprit::runtime
