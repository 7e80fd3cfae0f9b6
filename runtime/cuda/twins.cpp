#include "runtime/cuda/twins.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/thread.h"

#include <algorithm>
#include <cstring>

namespace culprit::runtime {
namespace {

struct submissions {
  std::timed_mutex mutex;
  /// The last launch of each thread, until it is seen to be settled.
  std::vector<launch> latest;
};

submissions& order() { return shared<submissions, shared_slot::twins>(); }

bool are_twins(const launch& a, const launch& b) {
  return a.device == b.device && std::memcmp(&a.grid, &b.grid, sizeof a.grid) == 0 &&
         std::memcmp(&a.block, &b.block, sizeof a.block) == 0;
}

bool stamp(const launch& made) {
  device& target = devices().all[made.device];
  pinned_memory* const pinned = target.pinned;
  const quiet_calls quiet;
  // The query also gives a new thread the context, which the driver's own launch would not.
  if (!pinned || is_capturing(made.stream).value_or(true)) return false;
  const size_t slot = made.number % std::size(pinned->stamps);
  return target.kernels.stamp(&pinned->stamps[slot], &target.pinned_on_device->stamps[slot], made.number, made.stream);
}

} // namespace

std::unique_lock<std::timed_mutex> submit_in_order() {
  std::unique_lock lock(order().mutex, std::try_to_lock);
  // By the system clock, whose timed lock ThreadSanitizer knows.
  if (!lock) (void)lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  return lock;
}

void stamp_if_twin(launch& made) {
  std::vector<launch>& latest = order().latest;
  std::erase_if(latest,
                [&](launch& other) { return other.thread == made.thread || (refresh(other), is_settled(other)); });
  const bool has_twin = std::ranges::any_of(latest, [&](const launch& other) { return are_twins(made, other); });
  latest.push_back(made);
  if (has_twin && stamp(made)) return;
  made.is_stamped = false;
  update_launch(made);
}

std::set<u64> ruled_out_by_stamps(u64 grid_id, const std::vector<launch>& unsettled) {
  std::set<u64> ruled_out;
  u64 first = 0, end = ~u64{0};
  for (const launch& made : unsettled) {
    pinned_memory* const pinned = devices().all[made.device].pinned;
    if (!pinned || !made.is_stamped) continue;
    // It is read once: a stamp that arrived between two looks would escape both.
    grid_stamp& stamp = pinned->stamps[made.number % std::size(pinned->stamps)];
    const u64 stamped = std::atomic_ref(stamp.launch).load();
    if (stamped < made.number) ruled_out.insert(made.number);
    // A later launch's stamp may have taken its place.
    if (stamped != made.number) continue;
    if (std::atomic_ref(stamp.grid_id).load() < grid_id)
      first = std::max(first, made.number);
    else
      end = std::min(end, made.number);
  }
  for (const launch& made : unsettled)
    if (made.is_in_order && (made.number < first || made.number >= end)) ruled_out.insert(made.number);
  return ruled_out;
}

} // namespace culprit::runtime
