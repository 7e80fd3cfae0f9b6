// What the engine asks of the GPU, or puts on it, once something has failed. Each of these makes CUDA calls that may block, so it
// must be called without the ledger's mutex.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// Asks the context's streams and events how far they are, and settles what has ended. Returns the streams that are still busy.
std::vector<stream_id> probe_progress(context_state& context);

/// Asks whether the context has died, and notes it if so.
bool probe_for_loss(context_state& context);

/// Puts a gate behind each released kernel whose failure nobody has been told of, if unseen code could otherwise wait past it.
void place_gates();

} // namespace culprit::runtime
