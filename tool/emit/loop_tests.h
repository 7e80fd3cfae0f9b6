// The text that tests the accesses of a loop before it. include/culprit/detail/loop_tests.h says how it works.
#pragma once

#include "tool/emit/site_editor.h"

namespace culprit::tool {

/// Adds the test of each access that has a bounds_facts::common_loop_test(). Those are not checked where they stand.
void add_loop_tests(const unit_plan& plan, site_editor& editor, edit_set& edits);

} // namespace culprit::tool
