// The text that keeps the terms of an assert's condition. include/culprit/detail/terms.h says how it works.
#pragma once

#include "tool/emit/site_editor.h"

namespace culprit::tool {

/// An expression that makes the comparison in `condition`, and keeps the values of its operands.
std::string capture_operands(const comparison& compared, std::string condition);

/// Wraps each term of the assert, and for a direct call of `__assert_fail` the code that tests them.
void wrap_terms(site_editor& editor, const planned_site& site, const condition_terms& found);

/// The rows of detail::term_info for the assert.
std::vector<std::string> term_rows(const planned_site& site, const assert_facts& facts);

} // namespace culprit::tool
