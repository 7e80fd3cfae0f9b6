// What the sites of --nan and --inf share. include/culprit/detail/float_checks.h says what a batch and a group are.
#pragma once

#include "tool/emit/site_editor.h"

namespace culprit::tool {

/// Declares the variable of each batch, at the start of its function.
void declare_batches(const unit_plan& plan, site_editor& editor);

/// Of detail::operation_info.
std::vector<std::string> operation_rows(const unit_plan& plan);

} // namespace culprit::tool
