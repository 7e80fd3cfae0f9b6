// Finds the engine's state for a CUDA context, and *binds* the context: points every unit's module at that state.
#pragma once

#include "runtime/gpu/driver.h"
#include "runtime/process/state.h"
#include "runtime/process/units.h"

namespace culprit::runtime {

/// Sets `thread.context` to the context that is now current.
void change_context(thread_state& thread, const culprit_cudart& cudart);

/// The calling thread's context, which is created if the program's own call would create it. Null if CUDA does not work. It
/// lasts until the thread next calls this.
inline context_state* current_context(thread_state& thread, const culprit_cudart& cudart) {
  if (!thread.context || thread.context->name.id != backend_of(cudart).current_id()) [[unlikely]]
    change_context(thread, cudart);
  return thread.context.get();
}

void bind_units(context_state& context);

/// Before each launch.
inline void ensure_bound(context_state& context) {
  if (context.bound_generation.load(std::memory_order_acquire) != binding_generation) [[unlikely]]
    bind_units(context);
}

/// Forgets a context that has been, or is about to be, reset or destroyed.
void retire_context(const context_state& context);

/// Tells the bound contexts of a change to the option `stop`.
void publish_stop_mode();

} // namespace culprit::runtime
