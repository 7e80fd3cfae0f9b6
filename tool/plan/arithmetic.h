// Decides how the operations of --overflow, --nan and --inf work together. The headers integer_checks.h and float_checks.h of
// include/culprit/detail say what a target, a batch and a group are.
#pragma once

#include "tool/plan/plan.h"

namespace culprit::tool {

/// Sets planned_site::operation for the sites of --overflow. An operation is edited if it is tested, or if one that is needs its
/// exact result.
void plan_integer_operations(unit_plan& plan);

/// Sets it for the sites of --nan and --inf, and fills unit_plan::batches.
void plan_float_operations(const rewrite_options& options, unit_plan& plan);

/// By key: the index in the plan of each site that has these facts.
template <class Facts> std::map<operation_key, size_t> operations_by_key(const unit_plan& plan, auto is_included) {
  std::map<operation_key, size_t> found;
  for (size_t i = 0; i < plan.sites.size(); ++i)
    if (const auto* facts = std::get_if<Facts>(&plan.sites[i].fact.details);
        facts && is_included(plan.sites[i], *facts))
      found.try_emplace(key_of(plan.sites[i].fact.at, facts->form), i);
  return found;
}

} // namespace culprit::tool
