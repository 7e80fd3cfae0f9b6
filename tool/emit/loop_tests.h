// The text that tests the accesses of a loop before it. include/culprit/detail/loop_tests.h says how it works.
#pragma once

#include "tool/emit/site_editor.h"

namespace culprit::tool {

/// Adds the test of each access that has a bounds_facts::common_loop_test(). Those are not checked where they stand.
void add_loop_tests(const unit_plan& plan, site_editor& editor, edit_set& edits);

/// What goes before the pointer or array of an access to check it. A `)` goes after it.
std::string check_opening(const planned_site& site, const bounds_facts& facts);

} // namespace culprit::tool
