// The last stage: the text of the rewritten unit. `culprit rewrite` writes this.
#pragma once

#include "tool/plan/plan.h"

namespace culprit::tool {

/// Whether `text` is a source that emit() wrote.
bool is_rewritten(llvm::StringRef text);

/// The source's copy comes first. Every original line keeps its number.
llvm::Expected<std::vector<output_file>> emit(const unit_facts& unit, const unit_plan& plan,
                                              const unit_request& request);

} // namespace culprit::tool
