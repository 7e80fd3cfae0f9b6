// What keeps a failure from going unnoticed when the program does not check: a thread, and the handlers at exit.
#pragma once

namespace culprit::runtime {

/// Makes no CUDA call. It must come early, so that its handler is the last to run at exit.
void install_process_handlers();

/// Once a device is in use. Needs the device table's mutex.
void start_watching();

bool is_watchdog_thread();

/// Waits, for at most the option `wait`, for the launches that are still in flight on a device, and collects their failures.
void drain(int ordinal);

} // namespace culprit::runtime
