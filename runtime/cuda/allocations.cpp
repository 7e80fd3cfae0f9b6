#include "runtime/cuda/allocations.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/thread.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

namespace culprit::runtime {
namespace {

using detail::span;

constexpr size_t max_held_count = 256, max_held_bytes = size_t{128} << 20;
constexpr size_t leaves_in_chunk = 32;

/// A pooled block that was freed on a stream, and that earlier work there may still use.
struct draining_block {
  u64 base, size;
  cudaEvent_t drained;
};

struct device_allocations {
  std::map<u64, allocation> by_base;
  std::deque<u64> held;
  size_t held_bytes = 0;
  std::deque<draining_block> draining;
  std::set<u64> hidden;

  /// Ranges of pages, first and last, that the device has stale.
  std::vector<std::pair<u64, u64>> stale;
  span* directory = nullptr;
  std::map<u64, span*> leaf_of_page;
  std::vector<span*> free_leaves;

  void touch(u64 base, u64 size) {
    const std::pair pages(base >> detail::page_shift, (base + size) >> detail::page_shift);
    if (stale.empty() || stale.back() != pages) stale.push_back(pages);
  }

  void erase(std::map<u64, allocation>::iterator entry) {
    touch(entry->first, entry->second.size);
    by_base.erase(entry);
  }

  /// The first allocation that ends at or after `address`.
  auto first_from(u64 address) {
    auto entry = by_base.upper_bound(address);
    if (entry != by_base.begin() && std::prev(entry)->first + std::prev(entry)->second.size >= address) --entry;
    return entry;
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
  std::pair<device_allocations*, std::map<u64, allocation>::iterator> find(const void* pointer) {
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

span span_of(u64 base, const allocation& block) {
  return {base, block.size | (block.is_freed ? detail::span_freed : 0)};
}

/// Queues the page's leaf if it needs one, and returns its span in the directory.
span build_page(device& target, device_allocations& tracked, u64 page) {
  const u64 start = page << detail::page_shift, end = start + (u64{1} << detail::page_shift);
  std::vector<span> spans;
  for (auto entry = tracked.first_from(start); entry != tracked.by_base.end() && entry->first < end; ++entry)
    if (!entry->second.is_hidden) spans.push_back(span_of(entry->first, entry->second));
  if (spans.size() < 2) {
    if (auto unused = tracked.leaf_of_page.extract(page)) tracked.free_leaves.push_back(unused.mapped());
    return spans.empty() ? detail::empty_span : spans.front();
  }

  if (!tracked.leaf_of_page.contains(page)) {
    span* chunk = nullptr;
    if (tracked.free_leaves.empty() &&
        __real_cudaMalloc(reinterpret_cast<void**>(&chunk), leaves_in_chunk * detail::granule_count * sizeof(span)))
      return detail::empty_span;
    for (size_t i = 0; chunk && i < leaves_in_chunk; ++i)
      tracked.free_leaves.push_back(chunk + i * detail::granule_count);
    tracked.leaf_of_page[page] = tracked.free_leaves.back();
    tracked.free_leaves.pop_back();
  }
  std::vector<span> leaf(detail::granule_count, detail::empty_span);
  for (const span& one : spans) {
    const u64 first = std::max(one.base, start), last = std::min(one.base + (one.size & ~detail::span_freed), end - 1);
    std::fill(&leaf[(first - start) >> detail::granule_shift], &leaf[(last - start) >> detail::granule_shift] + 1, one);
  }
  span* const on_device = tracked.leaf_of_page[page];
  target.queue_write(on_device, leaf.data(), leaf.size() * sizeof(span));
  return {reinterpret_cast<u64>(on_device), detail::span_leaf};
}

void reveal_drained(device_allocations& tracked) {
  const size_t ended = std::erase_if(tracked.draining, [](const draining_block& old) {
    return __real_cudaEventQuery(old.drained) != cudaErrorNotReady && (cudaEventDestroy(old.drained), true);
  });
  if (ended == 0) return;
  std::erase_if(tracked.hidden, [&](u64 base) {
    const auto entry = tracked.by_base.find(base);
    if (entry == tracked.by_base.end()) return true;
    entry->second.is_hidden = tracked.is_draining(base, entry->second.size);
    tracked.touch(base, entry->second.size);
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
  for (auto old = tracked.first_from(address + 1); old != tracked.by_base.end() && old->first < address + bytes;) {
    if (std::erase(tracked.held, old->first)) tracked.held_bytes -= old->second.size;
    tracked.erase(old++);
  }
  const bool is_hidden = tracked.is_draining(address, bytes);
  tracked.by_base[address] = {bytes, kind, false, is_hidden, 0, 0};
  if (is_hidden) tracked.hidden.insert(address);
  tracked.touch(address, bytes);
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
  tracked->touch(entry->first, entry->second.size);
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
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaEvent_t drained = nullptr;
  if (!cudaStreamIsCapturing(stream, &capture) && !capture &&
      !cudaEventCreateWithFlags(&drained, cudaEventDisableTiming)) {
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
    const auto entry = tracked.first_from(address);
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
  span*& directory = table().by_device[target.ordinal].directory;
  if (directory) return directory;
  const std::vector<span> empty(detail::page_count, detail::empty_span);
  if (__real_cudaMalloc(reinterpret_cast<void**>(&directory), empty.size() * sizeof(span))) return directory = nullptr;
  target.queue_write(directory, empty.data(), empty.size() * sizeof(span));
  table().is_stale[target.ordinal] = true;
  return target.finish() ? directory : nullptr;
}

void publish_allocations(int ordinal) {
  if (!table().is_stale[ordinal]) return;
  const std::scoped_lock lock(devices().mutex, table().mutex);
  device& target = devices().all[ordinal];
  device_allocations& tracked = table().by_device[ordinal];
  if (!tracked.directory || !target.pinned) return;
  const quiet_calls quiet;
  reveal_drained(tracked);
  std::ranges::sort(tracked.stale);
  u64 next_page = 0;
  for (const auto& [first, last] : std::exchange(tracked.stale, {})) {
    // A run ends where the directory wraps round.
    for (next_page = std::max(next_page, first); next_page <= last;) {
      span* const to = tracked.directory + next_page % detail::page_count;
      std::vector<span> run;
      do run.push_back(build_page(target, tracked, next_page++));
      while (next_page <= last && next_page % detail::page_count);
      target.queue_write(to, run.data(), run.size() * sizeof(span));
    }
  }
  // If this fails the context is gone, and the launch finds that out.
  (void)target.finish();
  table().is_stale[ordinal] = !tracked.draining.empty();
}

} // namespace culprit::runtime
