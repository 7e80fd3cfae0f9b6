#include "tool/scan/site_facts.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {

bool comparison::merge(const comparison& other) {
  for (const auto& [mine, theirs] : llvm::zip(operands, other.operands)) {
    if (mine.type != theirs.type) return false;
    if (mine.enumerators != theirs.enumerators) mine.enumerators.clear();
  }
  return parentheses == other.parentheses;
}

void assert_facts::merge_comparison(const std::optional<comparison>& other) {
  if (!compared) compared = other;
  comparison_varies = comparison_varies || !other || !compared->merge(*other);
  if (comparison_varies) compared.reset();
}

void assert_facts::merge_terms(const std::optional<condition_terms>& other) {
  if (!terms) terms = other;
  const auto is_same = [](const term& a, const term& b) { return a.at.where == b.at.where && a.slot == b.slot; };
  terms_vary = terms_vary || !other || !llvm::equal(terms->terms, other->terms, is_same) ||
               terms->is_tested_by_if != other->is_tested_by_if;
  if (terms_vary) return terms.reset();
  for (const auto& [mine, theirs] : llvm::zip(terms->terms, other->terms))
    if (mine.compared && !(theirs.compared && mine.compared->merge(*theirs.compared))) mine.compared.reset();
}

void assert_facts::merge(const assert_facts& other) {
  if (compared || other.compared) merge_comparison(compared ? other.compared : std::nullopt);
  merge_terms(terms ? other.terms : std::nullopt);
  if (!other.printed) printed.reset();
}

std::optional<bounds_check> bounds_facts::common_check() const {
  std::set<bounds_check> checks = wanted;
  checks.erase(bounds_check::proven_in_range);
  if (checks.empty() || checks.contains(bounds_check::impossible)) return std::nullopt;
  if (checks.size() == 1) return *checks.begin();
  // An array can be checked as a pointer is. The other checks suit only their own sort of operand.
  return *checks.rbegin() <= bounds_check::in_allocation ? std::optional(bounds_check::in_allocation) : std::nullopt;
}

const loop_test* bounds_facts::common_loop_test() const {
  if (loop_tests.size() != 1) return nullptr;
  const std::optional<loop_test>& only = *loop_tests.begin();
  return only ? &*only : nullptr;
}

std::string bounds_facts::why_unchecked() const {
  if (!why_impossible.empty()) return why_impossible;
  const bool wants_check = !wanted.empty() && *wanted.rbegin() > bounds_check::proven_in_range;
  return wants_check ? "in another instantiation, or another copy of a macro's argument, its text means something else"
                     : "";
}

void bounds_facts::merge(const bounds_facts& other) {
  wanted.insert(other.wanted.begin(), other.wanted.end());
  if (why_impossible.empty()) why_impossible = other.why_impossible;
  record_flags |= other.record_flags;
  alignment = std::min(alignment, other.alignment);
  last_byte = std::min(last_byte, other.last_byte);
  may_be_constant |= other.may_be_constant;
  is_often_local |= other.is_often_local;
  loop_tests.insert(other.loop_tests.begin(), other.loop_tests.end());
  origins.insert(other.origins.begin(), other.origins.end());
}

const kind_info& kind_of(const site_details& details) {
  // The variant's alternatives come from the same rows.
  static constexpr kind_info kinds[] = {
#define CULPRIT_SITE_KIND(name, word, runs_on, ...) {#name "_site", word, kind_info::side::runs_on},
#include "culprit/detail/kinds.def"
#undef CULPRIT_SITE_KIND
  };
  return kinds[details.index()];
}

std::string id_tag(const site_details& details) {
  const auto tag = [&](const auto& facts) -> std::string {
    if constexpr (requires { facts.id_number(); })
      return std::to_string(facts.id_number());
    else
      return kind_of(details).enumerator;
  };
  return std::visit(tag, details);
}

void merge_details(site_details& details, const site_details& other) {
  const auto merge = [&]<class Facts>(Facts& facts) {
    if constexpr (requires { facts.merge(facts); }) facts.merge(std::get<Facts>(other));
  };
  std::visit(merge, details);
}

bool lets_thread_leave(const site_fact& site) {
  return !is_host_site(site) && !site.compiled_out && site.refusal.empty() && is_needed(site.details) &&
         !std::holds_alternative<caller_facts>(site.details);
}

bool is_needed(const site_details& details) {
  const auto ask = [](const auto& facts) {
    if constexpr (requires { facts.is_needed(); })
      return facts.is_needed();
    else
      return true;
  };
  return std::visit(ask, details);
}

std::string why_unchecked(const site_details& details) {
  const auto ask = [](const auto& facts) -> std::string {
    if constexpr (requires { facts.why_unchecked(); })
      return facts.is_needed() ? "" : facts.why_unchecked();
    else
      return "";
  };
  return std::visit(ask, details);
}

} // namespace culprit::tool
