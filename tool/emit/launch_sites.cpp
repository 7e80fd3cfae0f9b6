// The text round a `<<<>>>`, which include/culprit/detail/unit.h gives its meaning, and round OpenCL's enqueue_kernel, for
// which opencl_prelude.cpp does.
#include "tool/emit/site_editor.h"

namespace culprit::tool {

site_texts edit_site(site_editor& editor, const planned_site& site, const launch_facts&) {
  editor.wrap(site, "(", ", " + in_detail("launched(" + hex_literal(site.id) + "))"));
  return {};
}

site_texts edit_site(site_editor& editor, const planned_site& site, const child_launch_facts&) {
  editor.wrap(site, "CULPRIT_CHILD ", " CULPRIT_CHILD_END(" + id_and_flags(site) + ")");
  editor.wrap_parts(site, {"CULPRIT_GRID(", "CULPRIT_BLOCK(", "CULPRIT_SHARED("});
  return {"refused launch of " + site.fact.text};
}

site_texts edit_site(site_editor& editor, const planned_site& site, const enqueue_facts&) {
  const position& where = site.fact.where;
  editor.wrap(site, "CULPRIT_ENQUEUE ",
              " CULPRIT_ENQUEUE_END(" + string_literal(where.file) + ", " + std::to_string(where.line) + ")");
  editor.wrap_parts(site, {"CULPRIT_RANGE("});
  return {};
}

} // namespace culprit::tool
