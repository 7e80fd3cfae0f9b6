// What the engine does round each call of cudart: one function for each row of common/effects.def, under the row's name. Each
// makes the call through `call.invoke`, and returns the status that the program is to see.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime::handle {

#define CULPRIT_EFFECT(name, ...) cudaError_t name(thread_state& thread, culprit_call& call);
#include "common/effects.def"
#undef CULPRIT_EFFECT

} // namespace culprit::runtime::handle
