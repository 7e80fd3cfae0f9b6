// A mutex for the locks that every launch takes. A launch may cost about 150 ns more than in plain CUDA, and the calls into the C
// library that std::mutex makes would take most of that.
//
// Unlocking is a plain store, which saves half of the atomic operations. It can therefore miss a thread that is going to sleep at
// that very moment, so sleepers also wake by themselves, every millisecond.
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
    state_.store(unlocked, std::memory_order_release);
    if (may_have_sleepers_.load(std::memory_order_relaxed)) [[unlikely]]
      wake_one();
  }

private:
  enum : int { unlocked, locked };

  [[gnu::cold]] bool wait_and_lock(std::chrono::nanoseconds limit);
  [[gnu::cold]] void wake_one();

  std::atomic<int> state_ = unlocked;
  std::atomic<bool> may_have_sleepers_ = false;
};

} // namespace culprit::runtime
