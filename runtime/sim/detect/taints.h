// What the rest of the library needs of taints. watch_abi.h has what watched code calls.
#pragma once

#include "runtime/sim/fiber.h"

namespace culprit::sim {

inline bool is_exempt(location where) { return where && where->is_exempt; }

void forget_shared_taints(fiber& thread, u64 address, u32 size);
/// The taint of what a shuffle reads from the thread of that rank, which takes no part in it.
taint taint_of_absent_lane(const fiber& reader, u32 rank);

} // namespace culprit::sim
