#include "tool/plan/arithmetic.h"

#include "culprit/detail/record.h"

namespace culprit::tool {

void plan_integer_operations(unit_plan& plan) {
  // A result with its exact value is of culprit's own type, so it may go only to an operation that is of integers everywhere.
  const auto linkable =
      operations_by_key<integer_facts>(plan, [](const planned_site& site, const integer_facts& facts) {
        return site.fact.refusal.empty() && facts.why_impossible.empty() && !facts.has_other_types;
      });
  const auto facts_of = [](planned_site& site) -> integer_facts& { return site.fact.as<integer_facts>(); };
  const auto user_of = [&](planned_site& site) -> planned_site* {
    const auto user = linkable.find(*facts_of(site).user);
    const bool can_link = user != linkable.end() && linkable.contains(key_of(site.fact.at, facts_of(site).form));
    return can_link ? &plan.sites[user->second] : nullptr;
  };
  // A compound assignment is its own target.
  const auto tests_arrival = [&](planned_site& site) {
    const integer_facts& facts = facts_of(site);
    return facts.may_arrive_wrong && (facts.assigns || !facts.target.spelling().empty());
  };

  std::vector<planned_site*> sites;
  for (planned_site& site : plan.sites)
    if (std::holds_alternative<integer_facts>(site.fact.details)) sites.push_back(&site);
  for (planned_site* site : sites) {
    if (!facts_of(*site).may_wrap) continue;
    planned_site* last = site;
    while (user_of(*last)) last = user_of(*last);
    if (!tests_arrival(*last)) continue;
    for (planned_site* part = site; part != last; part = user_of(*part)) part->operation.bits |= detail::hands_on_exact;
  }
  for (planned_site* site : sites) {
    integer_facts& facts = facts_of(*site);
    unsigned& bits = site->operation.bits;
    if (facts.may_be_undefined) bits |= detail::may_be_undefined;
    if (tests_arrival(*site)) bits |= detail::may_arrive_wrong;
    const bool is_tested = bits & (detail::may_be_undefined | detail::may_arrive_wrong);
    if (bits & detail::hands_on_exact) site->status = site_status::instrumented;
    if (!bits && facts.may_arrive_wrong && facts.why_impossible.empty()) {
      facts.why_impossible = "the type that it goes into differs between instantiations, and has no name here";
      site->status = site_status::unchecked;
    } else if (!is_tested && site->status != site_status::unchecked) {
      site->is_listed = false;
      if (!bits) site->status = site_status::compiled_out;
    }
    bits |= facts.exact_bits & (detail::exact_is_narrow | detail::exact_is_value | detail::exact_is_signed_value);
    site->fact.message = std::string(1, facts.sign);
  }
}

} // namespace culprit::tool
