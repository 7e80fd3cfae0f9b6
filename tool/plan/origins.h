// Decides which origins the accesses of --bounds get. scan/facts.h says what an origin is.
#pragma once

#include "tool/plan/plan.h"

namespace culprit::tool {

/// Fills in the origins of `plan` and of its sites, and the other edits that its accesses need. The sites must have their statuses.
void choose_origins(const unit_facts& unit, unit_plan& plan);

} // namespace culprit::tool
