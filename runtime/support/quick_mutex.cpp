#include "runtime/support/quick_mutex.h"

#include "runtime/support/basics.h"

#include <cerrno>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace culprit::runtime {
namespace {

/// Most holders are done within this time, and to sleep and be woken takes ten times as long.
constexpr auto time_to_spin = 3us;

} // namespace

bool quick_mutex::wait_and_lock(std::chrono::nanoseconds limit) {
  const auto start = steady::now();
  while (steady::now() - start < time_to_spin)
    if (state_.load(std::memory_order_relaxed) == unlocked && try_lock()) return true;
  while (state_.exchange(has_sleepers, std::memory_order_acquire) != unlocked) {
    const auto left = std::chrono::nanoseconds(limit - (steady::now() - start));
    if (left <= 0s) return false;
    const timespec timeout{left / 1s, (left % 1s).count()};
    const int programs_errno = errno;
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, has_sleepers, &timeout);
    errno = programs_errno;
  }
  return true;
}

void quick_mutex::wake_one() { syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1); }

} // namespace culprit::runtime
