// The text of a trap. A call has its name replaced. Assembly and a store through null stay, after a macro that records and
// stops the thread before it gets to them.
#include "tool/emit/site_editor.h"

namespace culprit::tool {

site_texts edit_site(site_editor& editor, const planned_site& site, const trap_facts& facts) {
  const auto call = [&](const std::string& function) { return in_detail(function + "(" + id_and_flags(site) + ")"); };
  switch (facts.form) {
  case trap_form::call: {
    // Where nothing relies on `__trap()` not returning, it can pause its warp wherever it stands.
    const bool may_seem_to_return = facts.name == "__trap" && !facts.must_not_return;
    const std::string body = may_seem_to_return ? call("trap") : pausing_warp(site, call("fail"));
    editor.replace_name(site, facts.name, {"trap", "() " + body});
    break;
  }
  case trap_form::assembly:
    editor.wrap(site, editor.define({"trap", " if (" + call("trapped") + ") {} else"}) + " ", "");
    break;
  case trap_form::null_store:
    editor.wrap(site, "(" + editor.define({"trap", " " + call("trap") + ","}) + " ", ")");
    break;
  }
  return {};
}

} // namespace culprit::tool
