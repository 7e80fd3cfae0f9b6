#include "runtime/cuda/allocations.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/span_table.h"
#include "runtime/cuda/thread.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace culprit::runtime {
namespace {

constexpr size_t max_held_count = 256, max_held_bytes = size_t{128} << 20;

/// A pooled block that was freed on a stream, and that earlier work there may still use.
struct draining_block {
  u64 base, size;
  cudaEvent_t drained;
};

struct device_allocations {
  allocation_map by_base;
  std::deque<u64> held;
  size_t held_bytes = 0;
  std::deque<draining_block> draining;
  std::set<u64> hidden;
  span_table spans;

  void erase(allocation_map::iterator entry) {
    spans.touch(entry->first, entry->second.size);
    by_base.erase(entry);
  }

  bool is_draining(u64 base, u64 size) const {
    return std::ranges::any_of(
        draining, [&](const draining_block& old) { return old.base <= base + size && base <= old.base + old.size; });
  }

  void release_oldest() {
    const auto entry = by_base.find(held.front());
    held_bytes -= entry->second.size;
    __real_cudaFree(reinterpret_cast<void*>(entry->first)); // NOLINT(performance-no-int-to-ptr)
    erase(entry);
    held.pop_front();
  }
};

struct allocation_table {
  std::mutex mutex;
  std::array<std::atomic<bool>, max_devices> is_stale{};
  std::map<int, device_allocations> by_device;

  /// The entry that starts at `pointer`, on any device.
  std::pair<device_allocations*, allocation_map::iterator> find(const void* pointer) {
    for (auto& [ordinal, tracked] : by_device) {
      const auto entry = tracked.by_base.find(reinterpret_cast<u64>(pointer));
      if (entry == tracked.by_base.end()) continue;
      is_stale[ordinal] = true;
      return {&tracked, entry};
    }
    return {};
  }
};

allocation_table& table() { return shared<allocation_table, shared_slot::allocations>(); }

void reveal_drained(device_allocations& tracked) {
  const size_t ended = std::erase_if(tracked.draining, [](const draining_block& old) {
    return __real_cudaEventQuery(old.drained) != cudaErrorNotReady && (cudaEventDestroy(old.drained), true);
  });
  if (ended == 0) return;
  std::erase_if(tracked.hidden, [&](u64 base) {
    const auto entry = tracked.by_base.find(base);
    if (entry == tracked.by_base.end()) return true;
    entry->second.is_hidden = tracked.is_draining(base, entry->second.size);
    tracked.spans.touch(base, entry->second.size);
    return !entry->second.is_hidden;
  });
}

} // namespace

void track_allocation(const void* base, size_t bytes, allocation_kind kind) {
  const int ordinal = current_device();
  const auto address = reinterpret_cast<u64>(base);
  const std::lock_guard lock(table().mutex);
  device_allocations& tracked = table().by_device[ordinal];
  // What was there has been freed out of sight.
  for (auto old = first_from(tracked.by_base, address + 1);
       old != tracked.by_base.end() && old->first < address + bytes;) {
    if (std::erase(tracked.held, old->first)) tracked.held_bytes -= old->second.size;
    tracked.erase(old++);
  }
  const bool is_hidden = tracked.is_draining(address, bytes);
  tracked.by_base[address] = {bytes, kind, false, is_hidden, 0, 0};
  if (is_hidden) tracked.hidden.insert(address);
  tracked.spans.touch(address, bytes);
  table().is_stale[ordinal] = true;
  this_thread().last_allocation = base;
}

void name_allocation_site(const void* base, u64 site) {
  const std::lock_guard lock(table().mutex);
  if (const auto [tracked, entry] = table().find(base); tracked)
    (entry->second.is_freed ? entry->second.freed_at : entry->second.made_at) = site;
}

cudaError_t free_or_hold(void* pointer) {
  std::unique_lock lock(table().mutex);
  const auto [found, before] = table().find(pointer);
  if (found && before->second.is_freed) {
    consume_last_error();
    return this_thread().owed_error = cudaErrorInvalidValue;
  }
  const bool is_held =
      found && before->second.kind == allocation_kind::device && before->second.size <= max_held_bytes / 2;
  if (found && !is_held && before->second.kind != allocation_kind::pinned) found->erase(before);
  lock.unlock();
  if (!is_held) return __real_cudaFree(pointer);

  // As cudaFree would. Until then, kernels that are under way may use the block.
  if (const cudaError_t status = __real_cudaDeviceSynchronize()) return status;
  lock.lock();
  const auto [tracked, entry] = table().find(pointer);
  if (!tracked || entry->second.is_freed) return cudaSuccess;
  entry->second.is_freed = true;
  tracked->spans.touch(entry->first, entry->second.size);
  tracked->held.push_back(entry->first);
  tracked->held_bytes += entry->second.size;
  while (tracked->held.size() > max_held_count || tracked->held_bytes > max_held_bytes) tracked->release_oldest();
  this_thread().last_allocation = pointer;
  return cudaSuccess;
}

void untrack_pinned(const void* pointer) {
  const std::lock_guard lock(table().mutex);
  if (const auto [tracked, entry] = table().find(pointer); tracked && entry->second.kind == allocation_kind::pinned)
    tracked->erase(entry);
}

void untrack_on_stream(const void* pointer, cudaStream_t stream) {
  const std::lock_guard lock(table().mutex);
  const auto [tracked, entry] = table().find(pointer);
  if (!tracked || entry->second.is_freed) return;
  const quiet_calls quiet;
  cudaEvent_t drained = nullptr;
  if (!is_capturing(stream).value_or(true) && !cudaEventCreateWithFlags(&drained, cudaEventDisableTiming)) {
    __real_cudaEventRecord(drained, stream);
    tracked->draining.push_back({entry->first, entry->second.size, drained});
  }
  tracked->erase(entry);
  if (tracked->draining.size() > 64) reveal_drained(*tracked);
}

bool release_held_allocations() {
  const int ordinal = current_device();
  const std::lock_guard lock(table().mutex);
  device_allocations& tracked = table().by_device[ordinal];
  const bool any = !tracked.held.empty();
  while (!tracked.held.empty()) tracked.release_oldest();
  table().is_stale[ordinal] = true;
  return any;
}

void forget_allocations(int ordinal) {
  const std::lock_guard lock(table().mutex);
  table().by_device.erase(ordinal);
}

bool fits_allocation(const void* start, size_t bytes) {
  const auto address = reinterpret_cast<u64>(start);
  const std::lock_guard lock(table().mutex);
  for (auto& [ordinal, tracked] : table().by_device) {
    const auto entry = first_from(tracked.by_base, address);
    if (bytes == 0 || entry == tracked.by_base.end() || entry->first > address) continue;
    return !entry->second.is_freed && bytes <= entry->first + entry->second.size - address;
  }
  return true;
}

std::optional<allocation> find_allocation(int ordinal, u64 base) {
  const std::lock_guard lock(table().mutex);
  const auto& by_base = table().by_device[ordinal].by_base;
  const auto entry = by_base.find(base);
  return entry == by_base.end() ? std::nullopt : std::optional(entry->second);
}

const void* span_directory(device& target) {
  const std::lock_guard lock(table().mutex);
  span_table& spans = table().by_device[target.ordinal].spans;
  if (!spans.directory()) spans.create(target);
  table().is_stale[target.ordinal] = true;
  return spans.directory();
}

void publish_allocations(int ordinal) {
  if (!table().is_stale[ordinal]) return;
  const std::scoped_lock lock(devices().mutex, table().mutex);
  device& target = devices().all[ordinal];
  device_allocations& tracked = table().by_device[ordinal];
  if (!tracked.spans.directory() || !target.pinned) return;
  const quiet_calls quiet;
  reveal_drained(tracked);
  tracked.spans.publish(target, tracked.by_base);
  table().is_stale[ordinal] = !tracked.draining.empty();
}

} // namespace culprit::runtime
