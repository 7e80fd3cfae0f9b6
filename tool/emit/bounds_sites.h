// The text of an access under --bounds: its pointer or array is wrapped in a macro of include/culprit/detail/bounds.h.
#pragma once

#include "tool/emit/site_editor.h"

namespace culprit::tool {

/// What goes before the pointer or array of an access to check it. A `)` goes after it.
std::string check_opening(const planned_site& site, const bounds_facts& facts);

} // namespace culprit::tool
