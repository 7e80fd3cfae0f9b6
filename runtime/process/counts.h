// Reads from the status array which blocks of a launch failed. It makes CUDA calls, so it must be called without the ledger's mutex.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// Counts each failure of the context whose kernel has ended, for good, and gives its room on the device back. `so_far`, if not
/// null, is counted too, for a report that cannot wait until its kernel has ended.
void count_failed_blocks(context_state& context, const std::shared_ptr<failure>& so_far = nullptr);

} // namespace culprit::runtime
