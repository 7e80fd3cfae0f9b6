// The words for each fault that `detect` finds. Each function runs on the fiber of the thread at fault, and sends the finding.
// None returns, unless the launch has already failed.
#pragma once

#include "runtime/sim/detect/watch.h"
#include "runtime/sim/fiber.h"

namespace culprit::sim {

void report_race(fiber& thread, u64 address, u32 size, const new_access& made, racing_access earlier, location where);
void report_stray_access(fiber& thread, u64 address, u32 size, bool is_shared, bool is_write, location where);
void report_freed_texels(fiber& thread, bool is_texture, location where);
/// `use` completes "the result ...".
void report_taint(fiber& thread, const taint_origin& origin, const char* use, location where);

/// `waiting` has come to another barrier before.
void report_other_barrier(fiber& thread, const fiber& waiting, location where);
void report_lane_outside_mask(fiber& thread, u32 mask, location where);
/// The thread waits for `absent`, which waits somewhere else.
void report_absent_lane(fiber& thread, const fiber& absent);

} // namespace culprit::sim
