#include "runtime/launches/stamps.h"

#include <atomic>
#include <utility>

namespace culprit::runtime {
namespace {

/// At about 2.5 µs each, they take 1% of the time.
constexpr double stamps_per_second = 4000;

u64 hash_of_size(const launch& made) {
  const auto packed = [](const index3& size) { return size.x + (u64{size.y} << 24) + (u64{size.z} << 44); };
  constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;
  return (packed(made.grid) * golden_ratio + packed(made.block)) * golden_ratio;
}

u64 read_word(u64& word) { return std::atomic_ref(word).load(std::memory_order_acquire); }

} // namespace

// Comparing with the latest launch of this size is enough: any earlier twin is parted from that one by a stamp already.
bool stamp_log::wants_stamp(const launch& next, const launch_history& history, bool spares_no_cost) {
  const u64 size_hash = hash_of_size(next);
  // With `__block_size__` a grid may count clusters, so launches of any two sizes can write records that look alike.
  const bool has_own_size = next.code && next.code->has(detail::has_own_block_size);
  const latest_launch previous =
      std::exchange(latest_[has_own_size ? 0 : size_hash >> 56], {next.stream, next.thread, next.number, size_hash});
  if (previous.stream == next.stream && previous.thread == next.thread &&
      (!has_own_size || previous.size_hash == size_hash)) {
    // Only an event between the two lets a wait cover the first and not the second.
    const stream* on = spares_no_cost ? history.find_stream(next.stream) : nullptr;
    if (!on || on->last_event < previous.number) return false;
  }
  if (history.has_ended(previous.stream, previous.number)) return false;
  if (spares_no_cost || previous.thread != next.thread) return true;
  if (granted_ < 1) return false;
  granted_ -= 1;
  return true;
}

void stamp_log::grant_stamps(seconds elapsed) {
  granted_ = std::min(most_granted, granted_ + elapsed.count() * stamps_per_second);
}

std::optional<size_t> stamp_log::add(moment number, stream_id stream, std::span<u64, stamp_count> written) {
  for (size_t tries = 0; tries < stamp_count; ++tries) {
    const size_t index = next_++ % stamp_count;
    if (index == entries_.size()) entries_.emplace_back();
    // A stamp that has not run yet would write over its successor.
    if (entries_[index].number && !read_word(written[index])) continue;
    std::atomic_ref(written[index]).store(0);
    entries_[index] = {number, stream};
    return index;
  }
  return std::nullopt;
}

std::vector<stamp> stamp_log::read(moment oldest, std::span<u64, stamp_count> written) const {
  std::vector<stamp> stamps;
  stamp latest_before;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const stamp one{entries_[i].number, entries_[i].stream, read_word(written[i])};
    if (one.number > oldest || (one.number && !one.grid_id))
      stamps.push_back(one);
    else if (one.number > latest_before.number)
      latest_before = one;
  }
  if (latest_before.number) stamps.push_back(latest_before);
  return stamps;
}

} // namespace culprit::runtime
