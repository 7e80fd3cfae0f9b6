#include "runtime/support/quick_mutex.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <mutex>
#include <thread>
#include <vector>

namespace culprit::runtime {
namespace {

using namespace std::chrono_literals;

TEST(quick_mutex, lets_one_thread_in_at_a_time_and_wakes_every_sleeper) {
  constexpr int thread_count = 8, rounds = 2000;
  quick_mutex mutex;
  int count = 0;
  const auto add = [&] {
    for (int round = 0; round < rounds; ++round) {
      const std::lock_guard lock(mutex);
      const int before = count;
      // Long enough for the others to stop spinning and sleep.
      if (round % 100 == 0) std::this_thread::sleep_for(100us);
      count = before + 1;
    }
  };
  std::vector<std::thread> threads(thread_count);
  for (std::thread& one : threads) one = std::thread(add);
  for (std::thread& one : threads) one.join();
  EXPECT_EQ(count, thread_count * rounds);
}

TEST(quick_mutex, gives_up_in_time_and_leaves_errno_alone) {
  quick_mutex mutex;
  mutex.lock();
  errno = EDOM;
  EXPECT_FALSE(mutex.try_lock_for(2ms));
  EXPECT_EQ(errno, EDOM);
  mutex.unlock();
  EXPECT_TRUE(mutex.try_lock());
}

} // namespace
} // namespace culprit::runtime
