// Tells apart the launches of one shape that different threads have in flight together.
//
// A record gives its grid's shape and id. Ids rise in the order of submission, but copies and other libraries' kernels use
// them up too. So under check=sync launches are submitted one at a time, and one that has a *twin* in flight is preceded by
// a tiny kernel that stamps its own id: each earlier launch has a lower id than the stamp, and this one a higher.
#pragma once

#include "runtime/cuda/history.h"

#include <mutex>
#include <set>

namespace culprit::runtime {

/// To be held from before the launch is numbered until cudart has it. It is not held if another thread's launch has blocked.
std::unique_lock<std::timed_mutex> submit_in_order();

/// For a launch that is in order, just before it is submitted.
void stamp_if_twin(launch& made);

/// The numbers of the launches that, by the stamps, are not those of a grid that has started.
std::set<u64> ruled_out_by_stamps(u64 grid_id, const std::vector<launch>& unsettled);

} // namespace culprit::runtime
