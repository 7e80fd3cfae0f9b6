// The text of an access under --bounds: its pointer or array is wrapped in a macro of include/culprit/detail/bounds.h.
#include "tool/emit/site_editor.h"

namespace culprit::tool {
namespace {

std::string function_for(std::optional<bounds_check> check) {
  if (check == bounds_check::in_array) return "in_array";
  return check == bounds_check::in_dynamic_shared ? "in_dynamic_shared" : "in_allocation";
}

} // namespace

site_texts edit_site(site_editor& editor, const planned_site& site, const bounds_facts& facts) {
  const std::string macro = facts.passes_pointer_on ? "CULPRIT_IN_PLACE" : "CULPRIT_IN";
  const std::string opening = site.fact.in_constexpr ? "CULPRIT_IF_CONSTEXPR_CHECKED(" + macro + ", " : macro + "(";
  const std::string function = facts.starts_sum ? "in_sum" : function_for(facts.common_check());
  editor.wrap(site, opening + function + ", " + id_and_flags(site, facts.record_flags) + ", ", ")");
  if (facts.starts_sum)
    editor.wrap_parts(site, {site.fact.in_constexpr ? "CULPRIT_CONSTEXPR_TOTAL(" : "CULPRIT_TOTAL("});
  return {"out of bounds: " + site.fact.text};
}

} // namespace culprit::tool
