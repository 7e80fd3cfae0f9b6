// Plans the table of device calls, from which the runtime works out a report's `callers`, and the notes of --callers.
#pragma once

#include "tool/plan/plan.h"

namespace culprit::tool {

/// Fills unit_plan::calls and unit_plan::notes. The status of each site must have been chosen.
void plan_calls(const unit_facts& unit, unit_plan& plan);

} // namespace culprit::tool
