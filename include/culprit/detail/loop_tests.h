// Tests the accesses of a counted loop once, before it. Only device passes include it.
//
// The tool uses this where an index only rises or only falls with each loop's variable, so that it is lowest and highest where
// each variable has its first or last value. If it is in range at all of those, the loop needs no checks. Otherwise the loop is
// first run with its checks and nothing else, which finds the access that would fail first.
#pragma once
#pragma GCC system_header

#include "inlining.h"
#include "record.h"

namespace culprit {
namespace detail {

struct loop_ends {
  i64 first, last;
  /// False if the variable may take other values too, as when it overflows.
  bool are_certain;

  CULPRIT_INLINE bool is_empty() const { return first > last; }
};

template <class Variable, class Bound>
static CULPRIT_INLINE loop_ends ends_of(Variable first, Bound bound, bool is_inclusive, u32 step) {
  typedef decltype(first + bound) compared;
  const i64 most = sizeof(Variable) > 4 ? 1ll << 40 : 0x7fffffff, least = compared(-1) < 0 ? -most : 0;
  const i64 highest = i64(bound) - !is_inclusive;
  const bool are_certain =
      (i64(first) >= least) & (i64(first) <= most) & (i64(bound) >= least) & (i64(bound) <= most - step);
  return loop_ends{i64(first), highest < i64(first) ? highest : highest - i64(u64(highest - i64(first)) % step),
                   are_certain};
}

/// `exact` is the index, worked out in 64 bits. The loop works it out in its own type, where it may wrap round.
template <class Index, class Checked> static CULPRIT_INLINE bool may_fail(const Checked& base, i64 exact) {
  return base.is_bad(exact) | (i64(Index(exact)) != exact);
}

} // namespace detail
} // namespace culprit

#define CULPRIT_AT_BOTH_ENDS(variable, ends)                                                                           \
  _Pragma("unroll") for (long long culprit_end = 0, variable __attribute__((unused)) = ends.first; culprit_end < 2;    \
                         ++culprit_end, variable = ends.last)
#define CULPRIT_AT_EACH_TURN _Pragma("unroll 1") for
