// The lock of the tables that a forked child keeps. docs/architecture.md has the order of all the engine's locks.
#pragma once

#include <chrono>
#include <mutex>

namespace culprit::runtime {

/// Guards the options, the sites, the kernels, the labels and the names of call frames. Its holder takes no other lock and
/// never blocks, so fork() can take it, and the child finds those tables whole.
inline constinit std::mutex tables_mutex;

/// The result does not own the lock if the time ran out. It goes by the system clock, whose timed lock ThreadSanitizer knows.
inline std::unique_lock<std::timed_mutex> lock_within(std::timed_mutex& mutex, std::chrono::milliseconds limit) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) (void)lock.try_lock_until(std::chrono::system_clock::now() + limit);
  return lock;
}

} // namespace culprit::runtime
