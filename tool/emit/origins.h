// The text that tells the accesses of --bounds which object a pointer was made from. include/culprit/detail/bounds.h has the macros.
#pragma once

#include "tool/emit/edits.h"
#include "tool/plan/plan.h"

namespace culprit::tool {

/// Declares and sets the plan's origins, makes its early lookups, and lists its shared variables.
void add_origins(const unit_plan& plan, edit_set& edits);

} // namespace culprit::tool
