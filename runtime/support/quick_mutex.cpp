#include "runtime/support/quick_mutex.h"

#include "runtime/support/basics.h"

#include <algorithm>
#include <cerrno>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace culprit::runtime {
namespace {

/// Most holders are done within this time, and to sleep and be woken takes ten times as long.
constexpr auto time_to_spin = 3us;
constexpr std::chrono::nanoseconds longest_sleep = 1ms;

} // namespace

bool quick_mutex::wait_and_lock(std::chrono::nanoseconds limit) {
  const auto start = steady::now();
  while (steady::now() - start < time_to_spin)
    if (state_.load(std::memory_order_relaxed) == unlocked && try_lock()) return true;
  for (;;) {
    // A thread that has been woken sets this again, for those that still sleep.
    may_have_sleepers_ = true;
    if (try_lock()) return true;
    const auto left = std::chrono::nanoseconds(limit - (steady::now() - start));
    if (left <= 0s) return false;
    const timespec timeout{0, std::min(left, longest_sleep).count()};
    const int programs_errno = errno;
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, locked, &timeout);
    errno = programs_errno;
  }
}

void quick_mutex::wake_one() {
  if (may_have_sleepers_.exchange(false)) syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

} // namespace culprit::runtime
