// The text of a roll call: a meeting is wrapped in a macro of include/culprit/detail/roll_call.h.
#pragma once

#include "tool/emit/edits.h"

namespace culprit::tool {

void add_roll_call(size_t pass, const meeting_fact& meeting, edit_set& edits);

} // namespace culprit::tool
