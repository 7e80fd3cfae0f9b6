// The prebuilt code in the process: sends its calls of a shared cudart through the shims, and finds the code whose waits cannot
// be seen that way.
#pragma once

#include "runtime/interface/binary.h"

namespace culprit::runtime {

/// Gives the import shims to use. The first binary's are kept.
void offer_import_shims(const culprit_binary& binary);

/// Redirects the imports of the objects that have been loaded since the last call. It takes the dynamic loader's lock, whose
/// holder may be a constructor that waits for a held kernel. So the watchdog must not call it.
void redirect_new_libraries();

/// Looks at the objects that have been loaded since, without redirecting them. Any thread may call it.
void notice_new_libraries();

/// Whether the process holds *unseen code*, which can wait for a kernel without going through a shim: code that calls the driver
/// API, has a cudart of its own, or has not been redirected. It goes by the last call of either function above.
bool has_unseen_code();
/// For a program that has got a function of the driver from cudart.
void note_unseen_code();

} // namespace culprit::runtime
