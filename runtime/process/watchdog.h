// The two threads that look after failures while the program does not.
//
// The *keeper* releases held kernels and prints what no check collects. It calls no CUDA function: the driver may keep any call
// waiting until a held kernel ends, and nobody would then be left to release it. The *prober* makes the calls that are needed.
// Neither runs the program's callbacks. The keeper starts a third thread for that, the *messenger*, which ends
// when it has none to run.
#pragma once

namespace culprit::runtime {

/// Needs the ledger's mutex. Does nothing if they are running.
void start_watchdog();

/// The program's signals are not for the engine's threads.
void start_detached(void* (*body)(void*), void* argument);

} // namespace culprit::runtime
