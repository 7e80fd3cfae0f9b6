// The text before the call of a function that always fails. It leaves the call's id where that function's record picks it up.
#include "tool/emit/site_editor.h"

namespace culprit::tool {

site_texts edit_site(site_editor& editor, const planned_site& site, const caller_facts& facts) {
  const std::string note = in_detail("note_caller(" + hex_literal(site.id) + ")");
  // nvcc does not see through a comma that a call never returns, and would warn of a missing return statement.
  if (facts.is_noreturn_statement)
    editor.wrap(site, editor.define({"call", " switch (" + note + ", 0) default:"}) + " ", "");
  else
    editor.wrap(site, "(" + editor.define({"call", " " + note + ","}) + " ", ")");
  return {};
}

} // namespace culprit::tool
