#include "tool/emit/origins.h"

namespace culprit::tool {
namespace {

std::string opening_for(const origin_source& source, const std::string& name, const unit_plan& plan) {
  switch (source.is) {
  case origin_source::kind::array:
  case origin_source::kind::local_array: return "CULPRIT_FROM_ARRAY(" + name + ", ";
  case origin_source::kind::dynamic_shared: return "CULPRIT_FROM_DYNAMIC_SHARED(" + name + ", ";
  case origin_source::kind::pointer: break;
  }
  const auto other = plan.origin_names.find(source.origin);
  return other == plan.origin_names.end() ? "CULPRIT_FROM_POINTER(" + name + ", "
                                          : "CULPRIT_FROM_ORIGIN(" + name + ", " + other->second + ", ";
}

} // namespace

void add_origins(const unit_plan& plan, edit_set& edits) {
  for (const auto& [pass, name, origin] : plan.origins) {
    const std::string declaration = origin->is_parameter
                                        ? " CULPRIT_PARAMETER_ORIGIN(" + name + ", " + origin->variable + ")"
                                        : " CULPRIT_ORIGIN(" + name + ")";
    for (const anchor& brace : origin->braces) edits.wrap(pass, brace, "", declaration);
    for (const origin_source& source : origin->sources)
      edits.wrap(pass, source.at, opening_for(source, name, plan), ")");
  }
  for (const auto& [pass, lookup] : plan.early_lookups)
    edits.wrap(pass, lookup->brace, "",
               " CULPRIT_LOOK_UP_EARLY(" + lookup->parameter + ", " + std::to_string(lookup->offset) + ")");
  for (const auto& [pass, name] : plan.shared_variables) edits.wrap(pass, name, "CULPRIT_SHARED_VARIABLE(", ")");
}

} // namespace culprit::tool
