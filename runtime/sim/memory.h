// The memory that kernels can reach.
//
// As on a GPU, small allocations share 2 MiB regions, so a short overrun goes unnoticed. Regions lie far apart in the
// arena, with inaccessible pages between them, so a long one faults.
#pragma once

#include "runtime/sim/detect/shadow.h"

#include <deque>
#include <map>

namespace culprit::sim {

enum class memory_kind : u8 { device, managed, pinned, registered, variable, constant, managed_variable, heap };

struct allocation {
  u64 address = 0, size = 0;
  memory_kind kind = memory_kind::device;
  int device = 0;
  unsigned flags = 0;
  const symbol* variable = nullptr;
  /// The engine or the simulator has made it for itself, so `detect` leaves it alone.
  bool is_culprits = false;
  /// The bytes of shadow memory that it takes.
  u64 charged = 0;

  bool holds(u64 start, u64 length) const { return start - address <= size && length <= size - (start - address); }
  bool is_managed() const { return kind == memory_kind::managed || kind == memory_kind::managed_variable; }
  /// Whether `detect=uninit` sees all the writes to it. It does not see the host's own.
  bool can_be_undefined() const { return !is_culprits && !is_managed() && !is_host(); }
  bool is_host() const { return kind == memory_kind::pinned || kind == memory_kind::registered; }
};

inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }
template <class T = void> T* pointer_to(u64 address) { return reinterpret_cast<T*>(address); }

class address_space {
public:
  /// 0 if the device or the host has no room.
  u64 allocate(allocation wanted);
  /// Only finds it an address, which stays taken until unreserve(). In between it can be committed and released many times.
  u64 reserve(allocation wanted);
  /// False if the device has no room.
  bool commit(const allocation& reserved);
  void unreserve(u64 address);
  /// False if the range overlaps one that is known.
  bool register_host(const allocation& range);
  /// `address` starts an allocation or a registered range.
  void release(u64 address);
  /// All but the managed variables, whose addresses the program holds.
  void release_device(int device);

  const allocation* find(u64 address) const;
  const allocation* find_even_if_reserved(u64 address) const;
  /// The bytes that are reserved on a device.
  u64 reserved(int device) const;
  /// The last allocation that starts at or before `address`.
  const allocation* find_before(u64 address) const;
  const allocation* find_after(u64 address) const;
  /// Among the last few thousand that were released under `detect=memory`.
  const allocation* find_freed(u64 address) const;
  bool is_managed(u64 address, u64 size) const {
    const allocation* known = find(address);
    return known && known->is_managed() && known->holds(address, size);
  }
  bool in_arena(u64 address) const { return arena_ != 0 && address - arena_ < arena_size; }
  /// Reserved at first use.
  u64 arena();
  u64 used(int device) const { return used_[device]; }

  /// Takes the value of the option `detect`, for the allocations that follow.
  void set_detectors(u32 detectors);
  // Each of these tells `detect=uninit` of the write. A range lies in one allocation or in none.

  void note_write(u64 address, u64 size) { shadow.in_arena.set(address, size, false); }
  void fill(u64 to, u8 value, u64 size);
  void copy(u64 to, u64 from, u64 size);

  shadow_memory shadow;

private:
  struct region {
    u64 size = 0, taken = 0, allocations = 0;
  };

  u64 find_room(const allocation& wanted);
  void leave_region(u64 address);
  u64 map_region(u64 size);
  void unmap_if_unused(u64 start);

  u64 arena_ = 0;
  /// Where the search for room goes on, so that a freed address stays invalid for as long as can be.
  u64 cursor_ = 0;
  /// The region that small allocations come from.
  u64 open_region_ = 0;
  std::map<u64, region> regions_;
  std::map<u64, allocation> allocations_, reservations_;
  u64 used_[max_devices] = {};
  u32 detectors_ = 0;
  std::deque<allocation> freed_;
};

/// Inaccessible unless `usable`. Ends the program if the host refuses.
u64 reserve_pages(u64 size, bool usable);

} // namespace culprit::sim
