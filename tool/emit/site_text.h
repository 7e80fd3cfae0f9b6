// What each kind of site turns into.
#pragma once

#include "tool/emit/edits.h"
#include "tool/plan/plan.h"

namespace culprit::tool {

/// Makes the edits of every instrumented site and marked kernel. Returns the definitions of the macros that they use.
std::string edit_sites(const unit_plan& plan, const unit_request& request, edit_set& edits);

} // namespace culprit::tool
