#include "runtime/sim/detect/access_history.h"

#include <bit>
#include <utility>

namespace culprit::sim {
namespace {

bool is_ordered(u64 earlier, const new_access& made) {
  return made.is_plainly_after(earlier) || made.order.is_ordered(earlier, stamp::rank(made.stamp), made.is_fresh);
}

/// A volatile access goes with an atomic, as when it frees a lock, but not with another volatile one.
bool are_both_atomic(u64 earlier, const new_access& made) {
  const access_kind a = stamp::kind(earlier), b = stamp::kind(made.stamp);
  if (a == access_kind::plain || b == access_kind::plain) return false;
  if (a == access_kind::volatile_access && b == a) return false;
  return (a != access_kind::block_atomic && b != access_kind::block_atomic) || made.order.is_of_this_block(earlier);
}

bool races(u64 earlier, const new_access& made) {
  return earlier != 0 && !are_both_atomic(earlier, made) && !is_ordered(earlier, made);
}

/// Whether all that could race with the earlier access, of the same direction, could race with the new one.
bool replaces(u64 earlier, const new_access& made) {
  if (earlier == 0 || (made.is_shared && made.is_after_barrier(earlier))) return true;
  return stamp::kind(made.stamp) <= stamp::kind(earlier) && is_ordered(earlier, made);
}

} // namespace

access_history::~access_history() {
  shadow_.refund(list_.size() * sizeof(listed_reads));
  for (const part& arrays : parts_)
    for (u64* const array : arrays)
      if (array) shadow_.give_back(array);
}

void access_history::split(u32 cell_shift) {
  constexpr u32 length = shadow_memory::array_length;
  const auto wide = std::exchange(parts_, {});
  const u32 factor = 1 << (std::exchange(cell_shift_, cell_shift) - cell_shift);
  for (u32 slot = 0; slot < slots; ++slot) {
    for (u32 cell = 0; cell < history_page_size >> cell_shift; ++cell) {
      const u64* const from = wide[cell / factor / length][slot];
      u64*& to = parts_[cell / length][slot];
      if (from && !to) to = shadow_.take_array();
      if (from) to[cell % length] = from[cell / factor % length];
    }
    for (const part& arrays : wide)
      if (arrays[slot]) shadow_.give_back(arrays[slot]);
  }
}

inline racing_access access_history::add_to_cell(part& arrays, u32 index, const new_access& made) {
  const auto stamp_in = [&](u32 slot) { return arrays[slot] ? arrays[slot][index] : 0; };
  for (const u32 slot : {1, 3})
    if (races(stamp_in(slot), made)) return {stamp_in(slot), true};
  if (made.is_write)
    for (const u32 slot : {0, 2})
      if (races(stamp_in(slot), made)) return {stamp_in(slot), false};
  if (made.observes)
    for (const u32 slot : {1, 3})
      if (stamp_in(slot) != 0 && are_both_atomic(stamp_in(slot), made)) arrays[slot][index] = 0;

  u32 slot = made.is_write;
  if (const u64 first = stamp_in(slot); !replaces(first, made)) {
    slot += 2;
    const u64 second = stamp_in(slot);
    if (!replaces(second, made) && stamp::kind(made.stamp) >= stamp::kind(second) && !made.is_farther(first, second))
      return {};
  }
  if (!arrays[slot]) arrays[slot] = shadow_.take_array();
  arrays[slot][index] = made.stamp;
  return {};
}

bool access_history::allows_sweep(u32 offset, u32 bytes, bool is_write) const {
  const auto& [reads, writes, second_reads, second_writes] = parts_[0];
  if (cell_shift_ != 2 || is_behind(is_write)) return false;
  if (!is_write) return !writes;
  u64 any = 0;
  for (u32 index = offset / 4; writes && index < (offset + bytes) / 4; ++index) any |= writes[index];
  return !reads && list_.empty() && any == 0;
}

bool access_history::list_reads(u32 offset, u32 bytes, u32 size, const new_access& first) {
  constexpr std::size_t longest_list = 256;
  if (uses_cells_) return false;
  const bool can_wait = !first.is_write && !first.is_shared && first.has_only_barriers && size >= 4 &&
                        stamp::kind(first.stamp) == access_kind::plain && list_.size() < longest_list;
  if (!can_wait) return move_list_to_cells(first.order), false;
  shadow_.charge(sizeof(listed_reads));
  list_.push_back({first.stamp, static_cast<u16>(offset), static_cast<u16>(bytes), static_cast<u16>(size)});
  return true;
}

void access_history::move_list_to_cells(const block_order& order) {
  uses_cells_ = true;
  shadow_.refund(list_.size() * sizeof(listed_reads));
  // With both arrays there, add_quickly() takes every read, and so the present state of `order` is never asked.
  if (!list_.empty())
    for (const u32 slot : {0, 2}) parts_[0][slot] = shadow_.take_array();
  for (const listed_reads& one : std::exchange(list_, {}))
    add_sweep_to_cells(
        one.offset, one.bytes, one.size,
        {order, one.first_stamp, false, false, false, false, one.first_stamp / stamp::tick * stamp::tick, true});
}

void access_history::add_sweep_to_cells(u32 offset, u32 bytes, u32 size, const new_access& first) {
  const u32 words = bytes / 4, thread_shift = std::countr_zero(size / 4);
  const auto stamp_of = [start = first.stamp, thread_shift](u32 word) {
    return start + (u64{word >> thread_shift} << stamp::rank_shift);
  };
  u32 word = 0;
  if (cell_shift_ == 2) {
    u64*& array = parts_[0][first.is_write];
    if (!array) array = shadow_.take_array();
    for (u64* const cells = array + offset / 4; word < words && cells[word] == 0; ++word) cells[word] = stamp_of(word);
  }
  for (new_access made = first; word < words; ++word) {
    made.stamp = stamp_of(word);
    if (!add_quickly(offset + word * 4, made)) add(offset + word * 4, 4, made);
  }
}

void access_history::add_sweep(u32 offset, u32 bytes, u32 size, const new_access& first) {
  has_reading_sweep_ = has_writing_sweep_ = false;
  if (!list_reads(offset, bytes, size, first)) add_sweep_to_cells(offset, bytes, size, first);
}

racing_access access_history::add(u32 offset, u32 size, const new_access& made) {
  if (list_reads(offset, size, size, made)) return {};
  if (size >> cell_shift_ == 0) split(std::countr_zero(size));
  for (u32 cell = offset >> cell_shift_, end = (offset + size) >> cell_shift_; cell < end; ++cell) {
    const racing_access found =
        add_to_cell(parts_[cell / shadow_memory::array_length], cell % shadow_memory::array_length, made);
    if (found.stamp != 0) return found;
  }
  return {};
}

} // namespace culprit::sim
