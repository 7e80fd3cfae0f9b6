#include "runtime/memory/allocations.h"

#include "runtime/support/locks.h"

namespace culprit::runtime {
namespace {

constexpr size_t most_quarantined_blocks = 256, most_quarantined_bytes = size_t{128} << 20;
/// With more draining blocks than this, a free looks for those that have drained, as the next launch would.
constexpr size_t most_draining_blocks = 64;

} // namespace

void allocation_table::context_allocations::erase(allocation_map::iterator entry) {
  spans.touch(entry->first, entry->second.size);
  by_base.erase(entry);
  is_stale = true;
}

bool allocation_table::context_allocations::is_draining(u64 base, u64 size) const {
  return std::ranges::any_of(
      draining, [&](const draining_block& old) { return old.base <= base + size && base <= old.base + old.size; });
}

void allocation_table::context_allocations::give_back_oldest(const culprit_cudart& cudart) {
  const auto entry = by_base.find(quarantined.front());
  quarantined_bytes -= entry->second.size;
  cudart.cudaFree(reinterpret_cast<void*>(entry->first)); // NOLINT(performance-no-int-to-ptr)
  erase(entry);
  quarantined.pop_front();
}

void allocation_table::context_allocations::reveal_drained(const culprit_cudart& cudart) {
  const size_t ended = std::erase_if(draining, [&](const draining_block& old) {
    return cudart.cudaEventQuery(old.drained) != cudaErrorNotReady && (cudart.cudaEventDestroy(old.drained), true);
  });
  if (ended == 0) return;
  std::erase_if(hidden, [&](u64 base) {
    const auto entry = by_base.find(base);
    if (entry == by_base.end()) return true;
    entry->second.is_hidden = is_draining(base, entry->second.size);
    spans.touch(base, entry->second.size);
    return !entry->second.is_hidden;
  });
}

auto allocation_table::find(const void* pointer) -> std::pair<context_allocations*, allocation_map::iterator> {
  for (auto& [context, tracked] : by_context_)
    if (const auto entry = tracked.by_base.find(reinterpret_cast<u64>(pointer)); entry != tracked.by_base.end())
      return {&tracked, entry};
  return {};
}

void allocation_table::track(const gpu_context& context, const void* base, size_t bytes, allocation_kind kind) {
  const auto address = reinterpret_cast<u64>(base);
  const std::lock_guard lock(mutex_);
  context_allocations& tracked = by_context_[context.name.id];
  // What was there has been freed out of sight.
  for (auto old = first_from(tracked.by_base, address + 1);
       old != tracked.by_base.end() && old->first < address + bytes;) {
    if (std::erase(tracked.quarantined, old->first)) tracked.quarantined_bytes -= old->second.size;
    tracked.erase(old++);
  }
  const bool is_hidden = tracked.is_draining(address, bytes);
  tracked.by_base[address] = {bytes, kind, false, is_hidden, 0, 0};
  if (is_hidden) tracked.hidden.insert(address);
  tracked.spans.touch(address, bytes);
  tracked.is_stale = true;
}

void allocation_table::name_site(const void* base, u64 site) {
  const std::lock_guard lock(mutex_);
  if (const auto [tracked, entry] = find(base); tracked)
    (entry->second.is_freed ? entry->second.freed_at : entry->second.made_at) = site;
}

auto allocation_table::plan_free(const void* pointer) -> free_plan {
  const std::lock_guard lock(mutex_);
  const auto [tracked, entry] = find(pointer);
  if (!tracked) return free_plan::give_back;
  const allocation& block = entry->second;
  if (block.is_freed) return free_plan::refuse;
  if (block.kind == allocation_kind::device && block.size <= most_quarantined_bytes / 2) return free_plan::quarantine;
  if (block.kind != allocation_kind::pinned) tracked->erase(entry);
  return free_plan::give_back;
}

void allocation_table::quarantine(const culprit_cudart& cudart, const void* pointer) {
  const std::lock_guard lock(mutex_);
  const auto [tracked, entry] = find(pointer);
  if (!tracked || entry->second.is_freed) return;
  entry->second.is_freed = tracked->is_stale = true;
  tracked->spans.touch(entry->first, entry->second.size);
  tracked->quarantined.push_back(entry->first);
  tracked->quarantined_bytes += entry->second.size;
  while (tracked->quarantined.size() > most_quarantined_blocks || tracked->quarantined_bytes > most_quarantined_bytes)
    tracked->give_back_oldest(cudart);
}

void allocation_table::untrack_pinned(const void* pointer) {
  const std::lock_guard lock(mutex_);
  if (const auto [tracked, entry] = find(pointer); tracked && entry->second.kind == allocation_kind::pinned)
    tracked->erase(entry);
}

void allocation_table::untrack_on_stream(const culprit_cudart& cudart, const void* pointer, cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  const auto [tracked, entry] = find(pointer);
  if (!tracked || entry->second.is_freed) return;
  const quiet_calls quiet(cudart);
  cudaEvent_t drained = nullptr;
  if (!is_capturing(cudart, stream).value_or(true) &&
      !cudart.cudaEventCreateWithFlags(&drained, cudaEventDisableTiming)) {
    cudart.cudaEventRecord(drained, stream);
    tracked->draining.push_back({entry->first, entry->second.size, drained});
  }
  tracked->erase(entry);
  if (tracked->draining.size() > most_draining_blocks) tracked->reveal_drained(cudart);
}

bool allocation_table::empty_quarantine(const gpu_context& context) {
  const std::lock_guard lock(mutex_);
  context_allocations& tracked = by_context_[context.name.id];
  const bool had_any = !tracked.quarantined.empty();
  while (!tracked.quarantined.empty()) tracked.give_back_oldest(context.cudart);
  return had_any;
}

void allocation_table::forget_context(context_id context) {
  const std::lock_guard lock(mutex_);
  by_context_.erase(context);
}

bool allocation_table::fits_allocation(const void* start, size_t bytes) {
  const auto address = reinterpret_cast<u64>(start);
  const std::lock_guard lock(mutex_);
  for (auto& [context, tracked] : by_context_) {
    const auto entry = first_from(tracked.by_base, address);
    if (bytes == 0 || entry == tracked.by_base.end() || entry->first > address) continue;
    return !entry->second.is_freed && bytes <= entry->first + entry->second.size - address;
  }
  return true;
}

std::optional<allocation> allocation_table::find_allocation(context_id context, u64 base) {
  const auto lock = lock_within(mutex_, 100ms);
  const auto tracked = lock ? by_context_.find(context) : by_context_.end();
  if (tracked == by_context_.end()) return std::nullopt;
  const auto entry = tracked->second.by_base.find(base);
  return entry == tracked->second.by_base.end() ? std::nullopt : std::optional(entry->second);
}

const void* allocation_table::span_directory(gpu_context& context) {
  const std::lock_guard lock(mutex_);
  context_allocations& tracked = by_context_[context.name.id];
  if (!tracked.spans.directory()) tracked.spans.create(context);
  tracked.is_stale = true;
  return tracked.spans.directory();
}

void allocation_table::publish(gpu_context& context) {
  if (const std::lock_guard lock(mutex_); !by_context_[context.name.id].is_stale || !context.pinned()) return;
  const std::lock_guard gpu_lock(context.gpu_mutex);
  const std::lock_guard lock(mutex_);
  context_allocations& tracked = by_context_[context.name.id];
  if (!tracked.spans.directory()) return;
  const own_calls own(context);
  tracked.reveal_drained(context.cudart);
  tracked.spans.publish(context, tracked.by_base);
  tracked.is_stale = !tracked.draining.empty();
}

} // namespace culprit::runtime
