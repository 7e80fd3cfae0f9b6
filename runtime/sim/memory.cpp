#include "runtime/sim/memory.h"

#include "common/options.h"
#include "runtime/sim/hardware.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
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
bool starts_undefined(const allocation& made) { return made.can_be_undefined() && !made.variable; }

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

u64 address_space::find_room(const allocation& wanted) {
  if (wanted.size > arena_size) return 0;
  const u64 needed = footprint(wanted.size, wanted.kind), alignment = footprint(1, wanted.kind);
  const bool is_small = needed <= region_unit / 2;
  // Under detect=memory, an overrun lands in a gap and not in the next allocation.
  const u64 least_gap = wanted.kind == memory_kind::heap ? 64 : 8 << 10;
  const u64 gap = detectors_ & memory_detector ? std::clamp(needed, least_gap, 16 * least_gap) : 0;
  u64 start = open_region_;
  if (!is_small || start == 0 || round_up(regions_[start].taken, alignment) + needed > region_unit) {
    start = map_region(round_up(needed, region_unit));
    if (start == 0) return 0;
    if (is_small) unmap_if_unused(std::exchange(open_region_, start));
  }
  region& home = regions_[start];
  const u64 address = start + round_up(home.taken, alignment);
  home.taken = address + needed + gap - start;
  ++home.allocations;
  return address;
}

bool address_space::commit(const allocation& reserved) {
  const u64 needed = takes_device_memory(reserved.kind) ? footprint(reserved.size, reserved.kind) : 0;
  if (needed > hardware::memory - used_[reserved.device]) return false;
  used_[reserved.device] += needed;
  ++std::prev(regions_.upper_bound(reserved.address))->second.allocations;
  allocations_[reserved.address] = reserved;
  if (detectors_ & uninit_detector && starts_undefined(reserved)) {
    shadow.charge(reserved.size / 8);
    allocations_[reserved.address].charged = reserved.size / 8;
    shadow.in_arena.set(reserved.address, reserved.size, true);
  }
  return true;
}

u64 address_space::reserve(allocation wanted) {
  wanted.address = find_room(wanted);
  if (wanted.address != 0) reservations_[wanted.address] = wanted;
  return wanted.address;
}

void address_space::unreserve(u64 address) {
  reservations_.erase(address);
  leave_region(address);
}

u64 address_space::reserved(int device) const {
  u64 bytes = 0;
  for (const auto& [address, known] : reservations_) bytes += known.device == device ? known.size : 0;
  return bytes;
}

void address_space::leave_region(u64 address) {
  auto& [start, home] = *std::prev(regions_.upper_bound(address));
  --home.allocations;
  unmap_if_unused(start);
}

u64 address_space::allocate(allocation wanted) {
  wanted.address = find_room(wanted);
  if (wanted.address == 0) return 0;
  const bool has_room = commit(wanted);
  leave_region(wanted.address);
  return has_room ? wanted.address : 0;
}

bool address_space::register_host(const allocation& range) {
  const allocation* last = find_before(range.address + range.size - 1);
  if (last && last->address + last->size > range.address) return false;
  allocations_[range.address] = range;
  return true;
}

void address_space::release(u64 address) {
  const allocation gone = allocations_.extract(address).mapped();
  if (gone.kind == memory_kind::registered) return;
  if (takes_device_memory(gone.kind)) used_[gone.device] -= footprint(gone.size, gone.kind);
  shadow.in_arena.set(address, gone.size, false);
  shadow.refund(gone.charged);
  constexpr std::size_t most_freed = 4096;
  if (detectors_ & memory_detector) freed_.push_front(gone);
  if (freed_.size() > most_freed) freed_.pop_back();
  leave_region(address);
}

void address_space::set_detectors(u32 detectors) {
  const u32 changed = std::exchange(detectors_, detectors) ^ detectors;
  if (!(changed & uninit_detector)) return;
  if (!shadow.in_arena.covers(arena())) shadow.in_arena.cover(arena(), arena_size);
  // Writes are not followed while it is off.
  for (const auto& [address, known] : allocations_) note_write(address, known.size);
}

void address_space::fill(u64 to, u8 value, u64 size) {
  std::memset(pointer_to(to), value, size);
  note_write(to, size);
}

void address_space::copy(u64 to, u64 from, u64 size) {
  std::memmove(pointer_to(to), pointer_to(from), size);
  if (!(detectors_ & uninit_detector)) return;
  if (const allocation* target = find(to); target && target->can_be_undefined()) shadow.in_arena.copy(to, from, size);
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

const allocation* address_space::find_even_if_reserved(u64 address) const {
  const auto after = reservations_.upper_bound(address);
  const allocation* const before = after == reservations_.begin() ? nullptr : &std::prev(after)->second;
  return before && before->holds(address, 1) ? before : find(address);
}

const allocation* address_space::find_after(u64 address) const {
  const auto after = allocations_.upper_bound(address);
  return after == allocations_.end() ? nullptr : &after->second;
}

const allocation* address_space::find_freed(u64 address) const {
  const auto found = std::ranges::find_if(freed_, [&](const allocation& gone) { return gone.holds(address, 1); });
  return found == freed_.end() || find(address) ? nullptr : &*found;
}

const allocation* address_space::find(u64 address) const {
  const allocation* before = find_before(address);
  return before && before->holds(address, 1) ? before : nullptr;
}

} // namespace culprit::sim
