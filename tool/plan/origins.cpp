#include "tool/plan/origins.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {
namespace {

class origin_planner {
public:
  origin_planner(const unit_facts& unit, unit_plan& plan) : plan_(plan) {
    for (const auto& [pass, facts] : llvm::enumerate(unit.passes))
      for (const auto& [key, origin] : facts.origins) views_[key].emplace_back(pass, &origin);
  }

  /// Plans the origin, and those that it is set from. Returns its variable, or nothing if it cannot be used.
  std::string use(const std::string& key) {
    if (const auto known = plan_.origin_names.find(key); known != plan_.origin_names.end()) return known->second;
    if (!is_usable(key)) return "";
    const std::string& variable = views_.at(key).front().second->variable;
    const std::string name =
        "culprit_origin_" + std::to_string(plan_.origin_names.size() + 1) + (variable.empty() ? "" : "_of_") + variable;
    plan_.origin_names[key] = name;
    for (const auto& [pass, origin] : views_.at(key)) {
      plan_.origins.push_back({pass, name, origin});
      for (const origin_source& source : origin->sources) use(source.origin);
    }
    return name;
  }

  bool may_be_local(const std::string& key) const {
    std::set<std::string> seen;
    for (std::vector<std::string> pending{key}; !pending.empty();) {
      const std::string next = std::move(pending.back());
      pending.pop_back();
      if (!plan_.origin_names.contains(next) || !seen.insert(next).second) continue;
      for (const origin_fact* origin : llvm::make_second_range(views_.at(next)))
        for (const origin_source& source : origin->sources) {
          if (source.is == origin_source::kind::local_array) return true;
          pending.push_back(source.origin);
        }
    }
    return false;
  }

private:
  bool is_usable(const std::string& key) const {
    const auto found = views_.find(key);
    if (found == views_.end()) return false;
    // Passes share a file's text, so each place must be set in one way.
    std::map<place, std::pair<origin_source::kind, std::string>> ways;
    const auto is_editable = [&](const anchor& at) { return plan_.editable[at.where.file]; };
    const auto agrees = [&](const origin_source& source) {
      const std::pair way(source.is, source.origin);
      return is_editable(source.at) && ways.try_emplace(source.at.where, way).first->second == way;
    };
    return llvm::all_of(llvm::make_second_range(found->second), [&](const origin_fact* origin) {
      return origin->is_usable && llvm::all_of(origin->braces, is_editable) && llvm::all_of(origin->sources, agrees);
    });
  }

  unit_plan& plan_;
  /// By key: each pass that has the origin.
  std::map<std::string, std::vector<std::pair<size_t, const origin_fact*>>> views_;
};

} // namespace

void choose_origins(const unit_facts& unit, unit_plan& plan) {
  origin_planner planner(unit, plan);
  bool checks_pointers = false;
  for (planned_site& site : plan.sites) {
    const auto* access = std::get_if<bounds_facts>(&site.fact.details);
    if (!access || site.status != site_status::instrumented) continue;
    if (access->common_check() != bounds_check::in_allocation && access->common_check() != bounds_check::in_bytes)
      continue;
    checks_pointers = true;
    if (access->origins.size() != 1) continue;
    for (const auto& [key, name] : llvm::zip(*access->origins.begin(), site.origins)) {
      name = planner.use(key);
      site.has_local_origin |= planner.may_be_local(key);
    }
  }
  for (const auto& [pass, facts] : llvm::enumerate(unit.passes)) {
    if (!checks_pointers) continue;
    for (const anchor& name : facts.shared_variables)
      if (plan.editable[name.where.file]) plan.shared_variables.emplace_back(pass, name);
    for (const early_lookup& lookup : facts.early_lookups)
      if (plan.editable[lookup.brace.where.file]) plan.early_lookups.emplace_back(pass, &lookup);
  }
}

} // namespace culprit::tool
