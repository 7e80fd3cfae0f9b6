#include "runtime/sim/detect/ordering.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace culprit::sim {
namespace {

/// A clock's key is a block's number and then one of these groups, or a rank.
constexpr u32 first_warp_group = hardware::max_threads, block_group = first_warp_group + warp_size, group_bits = 11;

/// About what the launch's clocks grow by, for a thread that releases to the device and for an address at which one does.
constexpr u64 bytes_per_release = 256;

} // namespace

launch_order::launch_order(shadow_memory& shadow, u64 blocks)
    : shadow(shadow), block_shift(64 - std::bit_width(blocks)) {
  if (block_shift <= stamp::time_shift) stop_detecting("a launch has too many blocks for detect=race");
}

void block_order::view::join(const view& other) {
  known.join(other.known);
  seen_in_block.join(other.seen_in_block);
  seen_on_device.join(other.seen_on_device);
  released_in_block.join(other.released_in_block);
  released_on_device.join(other.released_on_device);
}

void block_order::start(u64 block_number, u32 threads) {
  threads_ = threads;
  now_ = barrier_time_ = block_number << launch_.block_shift;
  warp_times_.fill(0);
  lane_times_.clear();
  views_.clear();
  views_differ_ = false;
  released_.clear();
}

u64 block_order::advance() {
  if (!is_of_this_block(now_ + stamp::tick))
    stop_detecting("a launch has too many blocks and barriers together for detect=race");
  return now_ += stamp::tick;
}

vector_clock block_order::own_clock(u32 group, u64 time) const { return {block_of(now_) << group_bits | group, time}; }

bool block_order::has(const vector_clock& clock, u64 access) const {
  const u32 rank = stamp::rank(access);
  return std::ranges::any_of(std::array{rank, first_warp_group + rank / warp_size, block_group},
                             [&](u32 group) { return access < clock.time_of(block_of(access) << group_bits | group); });
}

bool block_order::is_ordered(u64 access, u32 rank, bool is_fresh) const {
  if (const u32 other = stamp::rank(access); is_of_this_block(access)) {
    if (other == rank || is_before_barrier(access)) return true;
    if (other / warp_size == rank / warp_size &&
        (access < warp_times_[rank / warp_size] ||
         (!lane_times_.empty() && access < lane_times_[rank][other % warp_size])))
      return true;
  }
  if (views_.empty()) return false;
  const view& own = views_[rank];
  return has(own.known, access) || (is_fresh && (has(own.seen_in_block, access) || has(own.seen_on_device, access)));
}

block_order::view& block_order::view_of(u32 rank) {
  views_.resize(threads_);
  views_differ_ = true;
  return views_[rank];
}

// What is seen and released is shared too. Programs commonly let one thread make the atomic, and all make the fence.
void block_order::share_views(std::span<const u32> ranks, const vector_clock& also_known) {
  view all{.known = also_known,
           .seen_in_block = {},
           .seen_on_device = {},
           .released_in_block = {},
           .released_on_device = {}};
  for (const u32 rank : ranks) all.join(view_of(rank));
  for (const u32 rank : ranks) views_[rank] = all;
}

void block_order::meet_in_block() {
  barrier_time_ = advance();
  if (!views_differ_) return;
  std::vector<u32> ranks(threads_);
  std::iota(ranks.begin(), ranks.end(), 0);
  share_views(ranks, {});
  views_differ_ = false;
}

void block_order::meet_at_counted_barrier(std::span<const u32> ranks) {
  const u64 time = advance();
  u32 warps = 0;
  for (const u32 rank : ranks) warps |= 1U << rank / warp_size;
  vector_clock present;
  for (; warps != 0; warps &= warps - 1) present.join(own_clock(first_warp_group + std::countr_zero(warps), time));
  share_views(ranks, present);
}

void block_order::meet_in_warp(u32 warp, u32 lanes, bool is_whole) {
  const u64 time = advance();
  if (is_whole) warp_times_[warp] = time;
  if (is_whole && !views_differ_) return;
  std::array<u32, warp_size> all{};
  u32 count = 0;
  for (; lanes != 0; lanes &= lanes - 1) all[count++] = warp * warp_size + std::countr_zero(lanes);
  const std::span ranks(all.data(), count);
  if (views_differ_) share_views(ranks, {});
  if (is_whole) return;

  lane_times_.resize(threads_);
  lane_times together{};
  for (const u32 rank : ranks) std::ranges::transform(together, lane_times_[rank], together.begin(), std::ranges::max);
  for (const u32 rank : ranks) together[rank % warp_size] = time;
  for (const u32 rank : ranks) lane_times_[rank] = together;
}

void block_order::acquire(u32 rank, bool is_for_block) {
  if (views_.empty()) return;
  view& own = view_of(rank);
  own.known.join(own.seen_in_block);
  if (!is_for_block) own.known.join(own.seen_on_device);
}

void block_order::release(u32 rank, bool is_for_block) {
  const u32 warp = rank / warp_size;
  const u64 warp_time = std::max(warp_times_[warp], barrier_time_);
  vector_clock all = own_clock(rank, advance());
  all.join(own_clock(block_group, barrier_time_));
  if (warp_time > barrier_time_) all.join(own_clock(first_warp_group + warp, warp_time));
  for (u32 lane = 0; lane < warp_size && !lane_times_.empty(); ++lane)
    if (lane_times_[rank][lane] > warp_time) all.join(own_clock(warp * warp_size + lane, lane_times_[rank][lane]));
  view& own = view_of(rank);
  all.join(own.known);
  own.released_in_block.join(all);
  if (is_for_block) return;
  if (own.released_on_device.is_empty()) {
    launch_.shadow.charge(bytes_per_release);
    launch_.charged += bytes_per_release;
  }
  own.released_on_device.join(all);
}

void block_order::read_atomically(u32 rank, u64 address, bool is_for_block) {
  if (const auto found = released_.find(address); found != released_.end())
    view_of(rank).seen_in_block.join(found->second);
  if (is_for_block) return;
  if (const auto found = launch_.released.find(address); found != launch_.released.end())
    view_of(rank).seen_on_device.join(found->second);
}

void block_order::write_atomically(u32 rank, u64 address, bool is_for_block) {
  if (views_.empty() || views_[rank].released_in_block.is_empty()) return;
  released_[address].join(views_[rank].released_in_block);
  if (is_for_block || views_[rank].released_on_device.is_empty()) return;
  const auto [entry, is_new] = launch_.released.try_emplace(address);
  entry->second.join(views_[rank].released_on_device);
  if (!is_new) return;
  launch_.shadow.charge(bytes_per_release);
  launch_.charged += bytes_per_release;
}

} // namespace culprit::sim
