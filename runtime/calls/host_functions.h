// Keeps a host function from running on a failed kernel's results. Plain CUDA never runs one behind a failed kernel, and gives a
// callback the error. So each goes to cudart inside a function of the engine's, which decides when its time has come.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// A host node of one executable graph.
struct host_node {
  cudaHostFn_t function;
  void* data;
  /// Null until the executable graph exists.
  const void* executable = nullptr;
  /// The replay in which it will next run. Needs the ledger's mutex.
  u64 next_replay = 0;
};

/// What cudart is to call in place of the node's function. Its argument is the host_node.
void run_host_node(void* node);

} // namespace culprit::runtime
