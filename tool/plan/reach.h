// Questions about one pass's call graph.
#pragma once

#include "tool/scan/facts.h"

namespace culprit::tool {

/// All that one kernel can run.
struct kernel_reach {
  /// Indices into the pass's sites.
  std::vector<size_t> sites;
  /// The hazard nearest to the kernel. Empty if a thread may leave.
  std::string hazard;
  /// It may run sites that this unit does not show.
  bool is_open = false;
  bool launches = false;
  /// It has a loop that need never end.
  bool may_linger = false;
  std::vector<const listed_assembly*> assembly;
};

/// One for each of the pass's kernels.
std::vector<kernel_reach> reach_of_kernels(const pass_facts& pass);

/// By function: whether an exception from it could meet a frame that must not be unwound.
std::vector<bool> functions_that_cannot_throw(const pass_facts& pass);

/// By function: whether device code may call it in a loop.
std::vector<bool> functions_in_loops(const pass_facts& pass);

} // namespace culprit::tool
