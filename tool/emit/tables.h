// The data that a unit hands to the runtime, as declared in include/culprit/detail/site.h.
#pragma once

#include "tool/emit/site_editor.h"

#include "llvm/ADT/ArrayRef.h"

namespace culprit::tool {

/// The lines that come before `#include <culprit/detail/unit.h>`. `texts` has one entry for each of the plan's sites.
std::string unit_settings(const unit_plan& plan, llvm::ArrayRef<site_texts> texts, const unit_request& request);

/// The site and kernel tables, and their registration.
std::string unit_tables(const unit_plan& plan, llvm::ArrayRef<site_texts> texts, const unit_request& request);

/// The lines that go at the end of the unit, where every thrown type has been declared.
std::string thrown_types(const unit_plan& plan, const std::string& unit_path);

} // namespace culprit::tool
