#include "tool/emit/bounds_sites.h"

#include "culprit/detail/record.h"

#include <bit>

namespace culprit::tool {
namespace {

std::string function_for(std::optional<bounds_check> check) {
  if (check == bounds_check::in_array) return "in_array";
  if (check == bounds_check::in_dimension) return "in_dimension";
  return check == bounds_check::in_dynamic_shared ? "in_dynamic_shared" : "in_allocation";
}

unsigned flags_for(const planned_site& site, const bounds_facts& facts) {
  unsigned flags = facts.record_flags | std::countr_zero(facts.alignment);
  if (flags & detail::starts_inside)
    flags |= std::min<unsigned>(facts.last_byte, detail::last_byte_mask) << detail::last_byte_shift;
  if (site.has_local_origin) return flags | detail::may_be_local;
  if (facts.is_often_local) flags |= detail::often_local;
  return facts.may_be_constant ? flags : flags | detail::hides_branch;
}

} // namespace

std::string check_opening(const planned_site& site, const bounds_facts& facts) {
  const std::string rest = ", " + id_and_flags(site, flags_for(site, facts)) + ", ";
  const auto& [origin, source_origin] = site.origins;
  if (facts.common_check() == bounds_check::in_bytes)
    return "CULPRIT_BYTES(" + (origin.empty() ? "CULPRIT_OWN" : origin) + ", " +
           (source_origin.empty() ? "CULPRIT_OWN" : source_origin) + rest;
  const std::string macro = std::string(origin.empty() ? "CULPRIT_IN" : "CULPRIT_FROM") +
                            (facts.operand == bounds_operand::argument ? "_IN_PLACE" : "");
  return (site.fact.in_constexpr ? "CULPRIT_IF_CONSTEXPR_CHECKED(" + macro + ", " : macro + "(") +
         (origin.empty() ? function_for(facts.common_check()) : origin) + rest;
}

site_texts edit_site(site_editor& editor, const planned_site& site, const bounds_facts& facts) {
  if (facts.operand == bounds_operand::object)
    editor.wrap(site, "(*" + check_opening(site, facts) + "__builtin_addressof(", ")))");
  else if (!facts.common_loop_test())
    editor.wrap(site, check_opening(site, facts), ")");
  return {"out of bounds: " + site.fact.text};
}

} // namespace culprit::tool
