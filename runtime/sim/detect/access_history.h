// The accesses that one launch has made to one page, and the test of a new access against them.
//
// Each *cell* of the page keeps the stamps of two writes and two reads. A cell is a word, until a narrower access splits all of the
// page's. Where more accesses are unordered, it keeps two whose threads are farthest apart: any barrier that orders both orders the rest.
//
// Most pages are only read, and then nothing can race. So reads are merely listed until there is another access, or the list is long.
#pragma once

#include "runtime/sim/detect/ordering.h"

namespace culprit::sim {

constexpr u32 history_page_size = 4096;

/// The access that is being made.
struct new_access {
  const block_order& order;
  u64 stamp;
  bool is_write, is_shared, is_fresh;
  /// See `observes` in watch_abi.h.
  bool observes = false;
  /// As `order` had them when the access was made.
  u64 barrier_time = order.barrier_time();
  bool has_only_barriers = order.has_only_barriers();

  /// Whether an earlier access is nothing, or can race with nothing that this block does any more.
  [[gnu::always_inline]] bool is_after_barrier(u64 earlier) const {
    return earlier == 0 || (order.are_of_one_block(earlier, stamp) ? earlier < barrier_time : is_shared);
  }
  [[gnu::always_inline]] bool is_plainly_after(u64 earlier) const {
    return is_after_barrier(earlier) || order.are_of_one_thread(earlier, stamp);
  }

  /// Whether its thread is farther from the first access's than the second's is: in another warp, or another block.
  [[gnu::always_inline]] bool is_farther(u64 first, u64 second) const {
    if (!order.are_of_one_block(first, second)) return false;
    if (!order.are_of_one_block(first, stamp)) return true;
    const u32 theirs = stamp::rank(first ^ second), own = stamp::rank(first ^ stamp);
    return theirs < warp_size && (own >= warp_size || (own != 0 && theirs == 0));
  }
};

/// An earlier access that races with it. The stamp is 0 if there is none.
struct racing_access {
  u64 stamp = 0;
  bool is_write = false;
};

class access_history {
public:
  explicit access_history(shadow_memory& shadow) : shadow_(shadow) {}
  access_history(const access_history&) = delete;
  access_history& operator=(const access_history&) = delete;
  ~access_history();

  /// `offset` is a multiple of `size`.
  racing_access add(u32 offset, u32 size, const new_access& made);

  /// The common cases of add() for a plain access to a word. Returns false for any other, which add() must then be given.
  [[gnu::always_inline]] bool add_quickly(u32 offset, const new_access& made) {
    const part& arrays = parts_[0];
    const u32 index = offset / 4;
    const auto may_race = [&](u32 slot) { return arrays[slot] && !made.is_plainly_after(arrays[slot][index]); };
    u64* const firsts = arrays[made.is_write];
    if (cell_shift_ != 2 || !firsts || may_race(1) || may_race(3)) return false;
    if (made.is_write && (may_race(0) || may_race(2))) return false;
    if (made.is_write || made.is_plainly_after(firsts[index])) return firsts[index] = made.stamp, true;
    u64* const seconds = arrays[2];
    if (!seconds || !made.has_only_barriers) return false;
    const u64 second = seconds[index];
    if (made.is_plainly_after(second) || stamp::kind(second) != access_kind::plain ||
        made.is_farther(firsts[index], second))
      seconds[index] = made.stamp;
    return true;
  }

  bool allows_sweep(u32 offset, u32 bytes, bool is_write) const;
  void note_sweep(bool is_write) { (is_write ? has_writing_sweep_ : has_reading_sweep_) = true; }
  /// Whether the open sweeps must be closed before such an access.
  bool is_behind(bool is_write) const { return has_writing_sweep_ || (is_write && has_reading_sweep_); }
  /// Records a sweep, of `size` bytes for each thread from that of `first` on.
  void add_sweep(u32 offset, u32 bytes, u32 size, const new_access& first);

private:
  /// The first read, the first write, the second read and the second write.
  static constexpr u32 slots = 4;

  /// The cells of a quarter of the page, or of more where they are wider. An array is null until it has a stamp.
  using part = std::array<u64*, slots>;

  /// A sweep of plain reads, or a single one.
  struct listed_reads {
    u64 first_stamp;
    u16 offset, bytes, size;
  };

  /// Returns false if the reads must go into the cells.
  bool list_reads(u32 offset, u32 bytes, u32 size, const new_access& first);
  void move_list_to_cells(const block_order& order);
  void add_sweep_to_cells(u32 offset, u32 bytes, u32 size, const new_access& first);
  void split(u32 cell_shift);
  racing_access add_to_cell(part& arrays, u32 index, const new_access& made);

  shadow_memory& shadow_;
  /// The base-2 logarithm of a cell's bytes.
  u32 cell_shift_ = 2;
  bool has_reading_sweep_ = false, has_writing_sweep_ = false;
  std::array<part, history_page_size / shadow_memory::array_length> parts_{};
  /// Only while no cell is in use.
  std::vector<listed_reads> list_;
  bool uses_cells_ = false;
};

} // namespace culprit::sim
