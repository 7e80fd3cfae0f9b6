// Which captured launches each graph holds, so that a failure in a replay can name the launch that was captured.
#pragma once

#include "runtime/cuda/history.h"

namespace culprit::runtime {

/// Whether a capture that began through the shims is under way, on any thread.
bool any_capture_open();

void add_captured_launch(const launch& made);
/// Names the site of a launch that was just captured.
void set_captured_site(u64 number, u64 site);

/// Empty for a graph that was built node by node, or out of sight.
std::vector<launch> launches_of_graph(const void* executable);

} // namespace culprit::runtime
