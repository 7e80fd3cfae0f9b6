#include "runtime/sim/detect/access_history.h"

#include <bit>
#include <utility>

namespace culprit::sim {
namespace {

/// Whether an earlier access is nothing, or can race with nothing that this block does any more.
bool is_spent(u64 earlier, const new_access& made) {
  if (!made.order.is_of_this_block(earlier)) return made.is_shared || earlier == 0;
  return earlier == 0 || made.order.is_before_barrier(earlier);
}

bool is_same_thread(u64 earlier, const new_access& made) {
  return made.order.is_of_this_block(earlier) && stamp::rank(earlier) == stamp::rank(made.stamp);
}

bool is_ordered(u64 earlier, const new_access& made) {
  return is_spent(earlier, made) || is_same_thread(earlier, made) ||
         made.order.is_ordered(earlier, stamp::rank(made.stamp), made.is_fresh);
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

/// 0 for one thread, 1 for one warp, 2 for one block, and 3 for two.
int distance(u64 a, u64 b, const block_order& order) {
  const u32 ranks = stamp::rank(a ^ b);
  return order.block_of(a ^ b) != 0 ? 3 : ranks >= warp_size ? 2 : ranks != 0;
}

/// Whether all that could race with the earlier access, of the same direction, could race with the new one.
bool replaces(u64 earlier, const new_access& made) {
  if (earlier == 0 || (made.is_shared && is_spent(earlier, made))) return true;
  return stamp::kind(made.stamp) <= stamp::kind(earlier) && is_ordered(earlier, made);
}

} // namespace

access_history::~access_history() {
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

  u32 slot = made.is_write;
  if (const u64 first = stamp_in(slot); !replaces(first, made)) {
    slot += 2;
    const u64 second = stamp_in(slot);
    if (!replaces(second, made) && stamp::kind(made.stamp) >= stamp::kind(second) &&
        distance(first, made.stamp, made.order) <= distance(first, second, made.order))
      return {};
  }
  if (!arrays[slot]) arrays[slot] = shadow_.take_array();
  arrays[slot][index] = made.stamp;
  return {};
}

racing_access access_history::add(u32 offset, u32 size, const new_access& made) {
  if (size >> cell_shift_ == 0) split(std::countr_zero(size));
  for (u32 cell = offset >> cell_shift_, end = (offset + size) >> cell_shift_; cell < end; ++cell) {
    const racing_access found =
        add_to_cell(parts_[cell / shadow_memory::array_length], cell % shadow_memory::array_length, made);
    if (found.stamp != 0) return found;
  }
  return {};
}

} // namespace culprit::sim
