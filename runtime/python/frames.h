// Asks the Python interpreter of this process which line it is running.
#pragma once

#include "culprit/detail/abi.h"

namespace culprit::python {

/// Null unless the calling thread holds the interpreter's lock. Taking that lock here could deadlock an extension that has given
/// it up and holds a lock of its own. The result is never freed.
const culprit_python_call* current_call();

} // namespace culprit::python
