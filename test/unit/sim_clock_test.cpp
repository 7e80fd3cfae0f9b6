#include "runtime/sim/detect/clock.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace culprit::sim {
namespace {

TEST(vector_clock, joins_as_a_map_of_maxima_does_and_leaves_its_copies_alone) {
  constexpr u64 keys = 200, spread = 0x10000801;
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
  std::vector<std::pair<vector_clock, std::map<u64, u64>>> made(1);
  for (int step = 0; step < 2000; ++step) {
    const u64 key = random() % keys * spread, time = 1 + random() % 50;
    std::pair<vector_clock, std::map<u64, u64>> next{{key, time}, {{key, time}}};
    for (int parent = 0; parent < 2; ++parent) {
      const auto& [clock, times] = made[random() % made.size()];
      next.first.join(clock);
      for (const auto& [known, until] : times) next.second[known] = std::max(next.second[known], until);
    }
    made.push_back(next);
  }
  for (auto& [clock, times] : made)
    for (u64 key = 0; key < keys * spread; key += spread) ASSERT_EQ(clock.time_of(key), times[key]);
}

} // namespace
} // namespace culprit::sim
