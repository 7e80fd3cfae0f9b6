// What the engine does when a device is reset, when the process exits, and when it forks.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// Makes no CUDA call. It must come early, so that its handler is the last to run at exit.
void install_process_handlers();

/// Once a context is in use, so that it runs before cudart unloads. Needs the ledger's mutex.
void install_drain_handler();

/// Each time that a callback is set, so that the last calls of it come before the static objects that exist now are destroyed.
void install_callback_handler();
/// What that handler does: it gives the callbacks all that there is to tell, while the objects that they use are still alive.
void end_callbacks_at_exit();

/// Waits, for at most the option `wait`, for the launches that are still in flight in the context, and counts their failures.
/// The thread's wait is left unfinished.
void drain(thread_state& thread, const std::shared_ptr<context_state>& context);

} // namespace culprit::runtime
