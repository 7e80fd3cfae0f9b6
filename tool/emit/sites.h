// Makes the edits that a plan asks for.
#pragma once

#include "tool/emit/site_editor.h"

namespace culprit::tool {

struct edited_sites {
  /// The definitions of the macros that the edits use.
  std::string macros;
  /// By index in unit_plan::sites. Empty for a site that is not instrumented.
  std::vector<site_texts> texts;
};

/// Edits every instrumented site, and every kernel that marks itself or has its registers limited.
edited_sites edit_sites(const unit_plan& plan, const unit_request& request, edit_set& edits);

} // namespace culprit::tool
