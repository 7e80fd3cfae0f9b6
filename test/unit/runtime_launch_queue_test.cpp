#include "runtime/launches/launch_queue.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace culprit::runtime {
namespace {

TEST(launch_queue, holds_what_a_deque_would) {
  std::mt19937 random(1);
  launch_queue queue;
  std::deque<moment> expected;
  for (moment number = 1; number < 5000; ++number) {
    queue.push_back({.number = number});
    expected.push_back(number);
    const auto popped = static_cast<std::ptrdiff_t>(random() % 8 ? 0 : random() % (expected.size() + 1));
    queue.pop_until(queue.begin() + popped);
    expected.erase(expected.begin(), expected.begin() + popped);
    ASSERT_EQ(queue.empty(), expected.empty());
    ASSERT_TRUE(std::ranges::equal(queue, expected, {}, &launch::number));
  }
}

TEST(launch_queue, lets_go_of_a_graph_as_soon_as_its_launch_is_popped) {
  const auto graph = std::make_shared<const graph_contents>();
  launch_queue queue;
  queue.push_back({.graph = graph});
  for (int i = 0; i < 4; ++i) queue.push_back({});
  queue.pop_until(queue.begin() + 1);
  EXPECT_EQ(graph.use_count(), 1);
}

} // namespace
} // namespace culprit::runtime
