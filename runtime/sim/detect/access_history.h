// The accesses that one launch has made to one page, and the test of a new access against them.
//
// Each *cell* of the page keeps the stamps of two writes and two reads. A cell is a word, until a narrower access splits all of the
// page's. Where more accesses are unordered, it keeps two whose threads are farthest apart: any barrier that orders both orders the rest.
#pragma once

#include "runtime/sim/detect/ordering.h"

namespace culprit::sim {

constexpr u32 history_page_size = 4096;

/// The access that is being made.
struct new_access {
  const block_order& order;
  u64 stamp;
  bool is_write, is_shared, is_fresh;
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

private:
  /// The first read, the first write, the second read and the second write.
  static constexpr u32 slots = 4;

  /// The cells of a quarter of the page, or of more where they are wider. An array is null until it has a stamp.
  using part = std::array<u64*, slots>;

  void split(u32 cell_shift);
  racing_access add_to_cell(part& arrays, u32 index, const new_access& made);

  shadow_memory& shadow_;
  /// The base-2 logarithm of a cell's bytes.
  u32 cell_shift_ = 2;
  std::array<part, history_page_size / shadow_memory::array_length> parts_{};
};

} // namespace culprit::sim
