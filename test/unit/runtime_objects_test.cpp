#include "runtime/memory/objects.h"

#include <gtest/gtest.h>

namespace culprit::runtime {
namespace {

constexpr u64 base = u64{1} << 40;

u64 before_of(const std::optional<detail::span>& found) {
  const detail::span one = found.value_or(detail::span{});
  return u64{one.before_high} << detail::before_low_bits | one.before_low;
}

TEST(objects, one_span_serves_a_range_only_if_no_other_object_can_start_in_it) {
  object_layers layers;
  layers.allocations[base] = {.size = 400, .reserved = 401};
  EXPECT_EQ(layers.span_for(base, base + 511).value_or(detail::span{}).size, 400U);
  layers.allocations[base].reserved = 400;
  EXPECT_FALSE(layers.span_for(base, base + 511));
  EXPECT_TRUE(layers.span_for(base, base + 399));
  EXPECT_EQ(layers.span_for(base + 400, base + 511).value_or(detail::span{1, 0, 0, 0, 0}).base, 0U);
}

TEST(objects, a_block_lies_over_its_allocation) {
  object_layers layers;
  layers.allocations[base] = {.size = 4000, .reserved = 4001};
  layers.blocks[base + 100] = {.size = 50, .reserved = 50, .kind = object_kind::marked};
  const auto size_at = [&](u64 offset) {
    return u64{layers.span_for(base + offset, base + offset).value_or(detail::span{}).size};
  };
  EXPECT_EQ(size_at(99), 4000U);
  EXPECT_EQ(size_at(100), 50U);
  EXPECT_EQ(size_at(149), 50U);
  EXPECT_EQ(size_at(150), 4000U);
  EXPECT_FALSE(layers.span_for(base + 99, base + 100));
}

TEST(objects, a_span_says_how_far_back_the_object_that_touches_it_goes) {
  constexpr u64 large = u64{5} << 30, next = base + large;
  object_layers layers;
  memory_object& first = layers.blocks[base] = {.size = large, .reserved = large};
  layers.blocks[next] = {.size = 512, .reserved = 512};
  EXPECT_EQ(before_of(layers.span_for(next, next)), large);
  EXPECT_EQ(before_of(layers.span_for(next + 1, next + 1)), 0U);
  first.is_freed = first.is_draining = true;
  EXPECT_EQ(before_of(layers.span_for(next, next)), large);
  first.is_draining = false;
  EXPECT_EQ(before_of(layers.span_for(next, next)), 0U);
  first.is_hidden = true;
  EXPECT_GT(before_of(layers.span_for(next, next)), large);
  first = {.size = large - 1, .reserved = large};
  EXPECT_EQ(before_of(layers.span_for(next, next)), 0U);
}

} // namespace
} // namespace culprit::runtime
