// A *stamp* records one access in 64 bits. From the top they are the block's number, the block's time, the thread's rank, the
// access_kind and the number of the user's line. So of two stamps from one block, the smaller is not the later. 0 is no access.
//
// A block's *time* rises at each barrier, warp operation and fence. A launch with fewer blocks has more bits for it.
#pragma once

#include "runtime/sim/detect/watch_abi.h"

namespace culprit::sim::stamp {

constexpr u32 kind_shift = 16, rank_shift = 18, warp_shift = rank_shift + 5, time_shift = 28;
constexpr u64 tick = u64{1} << time_shift;

constexpr u16 line_number(u64 stamp) { return static_cast<u16>(stamp); }
constexpr access_kind kind(u64 stamp) { return static_cast<access_kind>(stamp >> kind_shift & 3); }
constexpr u32 rank(u64 stamp) { return stamp % tick >> rank_shift; }

} // namespace culprit::sim::stamp
