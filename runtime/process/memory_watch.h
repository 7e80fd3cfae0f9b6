// Tells the table of --bounds what it cannot learn from cudart's allocations: the arguments of launches,
// PyTorch's tensors, and frees through the driver API.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// Brings the context's table up to date, before a launch. `code` is null for a graph.
void prepare_memory(thread_state& thread, context_state& context, const culprit_cudart& cudart, const stream_name& on,
                    const kernel* code, void** arguments);

/// Follows a change to the table. It is uploaded now if a kernel may meet it before the next launch that the engine sees.
void publish_if_urgent();

/// Redirects the loaded objects' imports of the driver's frees.
void watch_driver_frees();

// The engine's functions of these names. culprit/detail/abi.h describes them.
void offer_tensors(bool (*follow_tensors)());
void note_tensor(culprit_tensor_event event, size_t address, size_t bytes);

} // namespace culprit::runtime
