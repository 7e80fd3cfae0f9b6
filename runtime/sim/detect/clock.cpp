#include "runtime/sim/detect/clock.h"

#include <bit>

namespace culprit::sim {

struct vector_clock::node {
  /// A leaf's own key. For a branch, any key below it.
  u64 key;
  /// The highest bit in which the keys below differ, or 0 for a leaf.
  u64 bit;
  u64 time;
  tree zero, one;
};

vector_clock::vector_clock(u64 key, u64 time) : root_(std::make_shared<node>(node{key, 0, time, {}, {}})) {}

u64 vector_clock::time_of(u64 key) const {
  const node* at = root_.get();
  while (at && at->bit != 0) at = (key & at->bit ? at->one : at->zero).get();
  return at && at->key == key ? at->time : 0;
}

vector_clock::tree vector_clock::unite(const tree& a, const tree& b) {
  if (!a || a == b) return b;
  if (a->bit < b->bit) return unite(b, a);
  const u64 parting = std::bit_floor(a->key ^ b->key);
  if (parting > a->bit)
    return std::make_shared<node>(node{a->key, parting, 0, a->key & parting ? b : a, a->key & parting ? a : b});
  if (a->bit == 0) return a->time < b->time ? b : a;

  tree zero = a->zero, one = a->one;
  if (a->bit == b->bit) {
    zero = unite(zero, b->zero);
    one = unite(one, b->one);
    if (zero == b->zero && one == b->one) return b;
  } else {
    tree& side = b->key & a->bit ? one : zero;
    side = unite(side, b);
  }
  return zero == a->zero && one == a->one ? a : std::make_shared<node>(node{a->key, a->bit, 0, zero, one});
}

} // namespace culprit::sim
