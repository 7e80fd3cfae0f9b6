// The locks that fork() takes, and locks that can give up. docs/architecture.md has the order of all the engine's locks.
#pragma once

#include "runtime/support/quick_mutex.h"

#include <mutex>

namespace culprit::runtime {

/// Guards the options, the sites, the kernels, the labels, the call frames, the notices and the counts of repeats. Its holder
/// takes no other lock and never blocks, so fork() can take it, and the child finds those tables whole.
inline constinit std::mutex tables_mutex;

/// Held while the list of loaded objects is read. fork() takes it, since a child would inherit the loader's own lock on that list.
inline constinit std::mutex libraries_mutex;

/// The result does not own the lock if the time ran out. It goes by the system clock, whose timed lock ThreadSanitizer knows.
inline std::unique_lock<std::timed_mutex> lock_within(std::timed_mutex& mutex, std::chrono::milliseconds limit) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) (void)lock.try_lock_until(std::chrono::system_clock::now() + limit);
  return lock;
}

/// A mutex whose holder may block for good. The others then go on without it.
class yielding_mutex {
public:
  /// The result does not own the lock if one holder has kept it for `patience`. A long queue of holders is waited out.
  std::unique_lock<quick_mutex> lock_unless_stuck(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    while (!lock) [[unlikely]] {
      const unsigned long holder = holders_;
      if (holder == stuck_holder_) return lock;
      if (!lock.try_lock_for(patience) && holder == holders_) stuck_holder_ = holder;
    }
    holders_.store(holders_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    return lock;
  }

private:
  quick_mutex mutex_;
  /// How many have held it, and the number of the last that outlasted a waiter's patience.
  std::atomic<unsigned long> holders_ = 1, stuck_holder_ = 0;
};

} // namespace culprit::runtime
