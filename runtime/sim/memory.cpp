#include "runtime/sim/memory.h"

#include "runtime/sim/hardware.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

namespace culprit::sim {
namespace {

using hardware::round_up;

constexpr u64 region_unit = 2 << 20, region_gap = 15 * region_unit;
constexpr int private_pages = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

u64 footprint(u64 size, memory_kind kind) {
  return round_up(size, kind == memory_kind::heap ? 16 : hardware::allocation_alignment);
}
bool takes_device_memory(memory_kind kind) { return kind == memory_kind::device; }

} // namespace

u64 reserve_pages(u64 size, bool usable) {
  void* pages = mmap(nullptr, size, usable ? PROT_READ | PROT_WRITE : PROT_NONE, private_pages, -1, 0);
  if (pages != MAP_FAILED) return address_of(pages);
  std::perror("culprit: the simulator cannot reserve address space (see `ulimit -v`)");
  std::abort();
}

u64 address_space::arena() {
  if (arena_ == 0) cursor_ = arena_ = reserve_pages(arena_size + 2 * arena_margin, false) + arena_margin;
  return arena_;
}

u64 address_space::map_region(u64 size) {
  const u64 end = arena() + arena_size;
  for (u64 after : {cursor_, arena_}) {
    auto next = regions_.lower_bound(after);
    for (; next != regions_.end() && next->first < after + size + 2 * region_gap; ++next)
      after = next->first + next->second.size;
    const u64 start = after + region_gap;
    if (start + size > end) continue;
    if (mprotect(pointer_to(start), size, PROT_READ | PROT_WRITE) != 0) return 0;
    regions_[start].size = size;
    cursor_ = start + size;
    return start;
  }
  return 0;
}

void address_space::unmap_if_unused(u64 start) {
  const auto found = regions_.find(start);
  if (found == regions_.end() || found->second.allocations != 0 || start == open_region_) return;
  madvise(pointer_to(start), found->second.size, MADV_DONTNEED);
  mprotect(pointer_to(start), found->second.size, PROT_NONE);
  regions_.erase(found);
}

u64 address_space::allocate(u64 size, memory_kind kind, int device, unsigned flags) {
  if (size > arena_size) return 0;
  const u64 needed = footprint(size, kind);
  if (takes_device_memory(kind) && needed > hardware::memory - used_[device]) return 0;
  const bool is_small = needed <= region_unit / 2;
  u64 start = open_region_;
  if (!is_small || start == 0 || round_up(regions_[start].taken, footprint(1, kind)) + needed > region_unit) {
    start = map_region(round_up(needed, region_unit));
    if (start == 0) return 0;
    if (is_small) unmap_if_unused(std::exchange(open_region_, start));
  }
  region& home = regions_[start];
  const u64 address = start + round_up(home.taken, footprint(1, kind));
  home.taken = address + needed - start;
  ++home.allocations;
  if (takes_device_memory(kind)) used_[device] += needed;
  allocations_[address] = {address, size, kind, device, flags};
  return address;
}

bool address_space::register_host(u64 address, u64 size, int device, unsigned flags) {
  const allocation* last = find_before(address + size - 1);
  if (last && last->address + last->size > address) return false;
  allocations_[address] = {address, size, memory_kind::registered, device, flags};
  return true;
}

void address_space::release(u64 address) {
  const allocation gone = allocations_.extract(address).mapped();
  if (gone.kind == memory_kind::registered) return;
  if (takes_device_memory(gone.kind)) used_[gone.device] -= footprint(gone.size, gone.kind);
  auto& [start, home] = *std::prev(regions_.upper_bound(address));
  --home.allocations;
  unmap_if_unused(start);
}

void address_space::release_device(int device) {
  std::vector<u64> owned;
  for (const auto& [address, known] : allocations_)
    if (known.device == device && known.kind != memory_kind::managed_variable) owned.push_back(address);
  for (const u64 address : owned) release(address);
}

const allocation* address_space::find_before(u64 address) const {
  const auto after = allocations_.upper_bound(address);
  return after == allocations_.begin() ? nullptr : &std::prev(after)->second;
}

const allocation* address_space::find(u64 address) const {
  const allocation* before = find_before(address);
  return before && before->holds(address, 1) ? before : nullptr;
}

} // namespace culprit::sim
