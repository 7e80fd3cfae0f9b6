// The text round a call of the CUDA runtime. The functions are in include/culprit/detail/unit.h.
#include "tool/emit/site_editor.h"

#include "culprit/detail/site.h"

namespace culprit::tool {
namespace {

/// `waiting()` runs first, and tells the call's shim to leave the delivery of a failure to `waited()`, which can throw.
void wrap_as_wait(site_editor& editor, const planned_site& site) {
  editor.wrap(site, in_detail("waited((") + in_detail("waiting(), "), "), " + hex_literal(site.id) + ")");
}

} // namespace

site_texts edit_site(site_editor& editor, const planned_site& site, const launch_call_facts&) {
  wrap_as_wait(editor, site);
  return {};
}

site_texts edit_site(site_editor& editor, const planned_site& site, const call_facts&) {
  if (site.fact.flags & detail::call_waits)
    wrap_as_wait(editor, site);
  else
    editor.wrap(site, in_detail("checked("), ", " + hex_literal(site.id) + ")");
  return {};
}

} // namespace culprit::tool
