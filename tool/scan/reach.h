// Questions about one pass's call graph.
#pragma once

#include "tool/scan/facts.h"

namespace culprit::tool {

/// All that one kernel can run.
struct kernel_reach {
  /// Indices into the pass's sites.
  std::vector<size_t> sites;
  /// Why a thread may not leave the kernel early: the first reason found, nearest to the kernel. Empty if it may.
  std::string hazard;
  /// It may run sites that this unit does not show.
  bool reaches_unknown = false;
  /// It runs code that Clang lost, and so perhaps any site of this unit.
  bool reaches_lost_code = false;
  /// As function_fact has them.
  bool has_meeting = false;
  std::vector<size_t> meetings;
  bool launches_children = false;
  /// It has a loop that need never end.
  bool has_open_loop = false;
  bool polls = false;
};

/// One for each of the pass's kernels.
std::vector<kernel_reach> reach_of_kernels(const pass_facts& pass);

/// By function: which frame that must not be unwound an exception from it could meet. Empty if none.
std::vector<std::string> reasons_not_to_throw(const pass_facts& pass);

/// By function: whether device code may call it in a loop.
std::vector<bool> functions_in_loops(const pass_facts& pass);

} // namespace culprit::tool
