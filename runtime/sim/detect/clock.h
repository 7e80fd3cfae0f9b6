// A vector clock: for each of some threads, warps or blocks, the time before which its accesses are known.
//
// Thousands of blocks may each add to the clock of one counter, and each take a copy. So a clock never changes, and shares its
// nodes with those that it was made from. It is a Patricia tree, in which a union skips the subtrees that both sides share.
#pragma once

#include "runtime/sim/abi.h"

#include <memory>

namespace culprit::sim {

class vector_clock {
public:
  vector_clock() = default;
  vector_clock(u64 key, u64 time);

  bool is_empty() const { return !root_; }
  /// 0 if it has no such key.
  u64 time_of(u64 key) const;
  /// Takes the later time for each key.
  void join(const vector_clock& other) {
    if (other.root_ && other.root_ != root_) root_ = unite(root_, other.root_);
  }

private:
  struct node;
  using tree = std::shared_ptr<const node>;

  static tree unite(const tree& a, const tree& b);

  tree root_;
};

} // namespace culprit::sim
