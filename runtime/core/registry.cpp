#include "runtime/core/registry.h"

#include "runtime/core/shared.h"

#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace culprit::runtime {
namespace {

struct kernel_group {
  u32 flags = 0;
  u64 pointer_parameters = 0;
  std::unordered_set<u64> reach;
};

/// Start-up only lists the units. They are indexed when something is first looked up, which a good run never does.
struct registry {
  std::mutex mutex;
  std::vector<const detail::unit_info*> units;
  size_t indexed = 0;
  std::unordered_map<u64, site> sites;
  std::unordered_map<std::string, kernel_group> kernels;
  std::unordered_map<u64, const detail::thrown_type*> thrown_types;

  void index(const detail::unit_info& unit) {
    for (const detail::site_info& info : std::span(unit.sites, unit.site_count)) {
      site& merged = sites.try_emplace(info.id, site{info}).first->second;
      merged.flags |= info.flags;
      merged.lacks_exceptions |= !unit.has_exceptions;
    }
    for (const detail::kernel_info& info : std::span(unit.kernels, unit.kernel_count)) {
      kernel_group& group = kernels[info.name];
      group.flags |= info.flags;
      group.pointer_parameters |= info.pointer_parameters;
      for (u32 i = 0; i < info.reach_count; ++i) group.reach.insert(unit.sites[unit.reach[info.first_reach + i]].id);
    }
  }
};

registry& tables() { return shared<registry, shared_slot::registry>(); }

std::unique_lock<std::mutex> lock_indexed() {
  registry& all = tables();
  std::unique_lock lock(all.mutex);
  for (; all.indexed < all.units.size(); ++all.indexed) all.index(*all.units[all.indexed]);
  return lock;
}

} // namespace

void add_unit_tables(const detail::unit_info& unit) {
  const std::lock_guard lock(tables().mutex);
  tables().units.push_back(&unit);
}

void add_thrown_type(const detail::thrown_type& type) {
  const std::lock_guard lock(tables().mutex);
  tables().thrown_types.try_emplace(type.key, &type);
}

std::optional<site> find_site(u64 id) {
  const auto lock = lock_indexed();
  const auto found = tables().sites.find(id);
  return found == tables().sites.end() ? std::nullopt : std::optional(found->second);
}

const detail::thrown_type* find_thrown_type(u64 key) {
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().thrown_types.find(key);
  return found == tables().thrown_types.end() ? nullptr : found->second;
}

bool program_lacks_exceptions() {
  const std::lock_guard lock(tables().mutex);
  for (const detail::unit_info* unit : tables().units)
    if (unit->has_exceptions) return false;
  return !tables().units.empty();
}

kernel_traits traits_of_kernel(const std::string& unqualified_name, u64 site_id) {
  const auto lock = lock_indexed();
  const auto found = tables().kernels.find(unqualified_name);
  if (found == tables().kernels.end()) return {};
  const kernel_group& group = found->second;
  return {group.flags & detail::reaches_unknown || group.reach.contains(site_id),
          (group.flags & (detail::launches_children | detail::reaches_unknown)) != 0, group.pointer_parameters};
}

std::vector<std::string> kernels_reaching(u64 site_id, bool only_children) {
  const auto lock = lock_indexed();
  std::vector<std::string> names;
  for (const auto& [name, group] : tables().kernels)
    if (group.reach.contains(site_id) && (!only_children || group.flags & detail::launched_on_device))
      names.push_back(name);
  return names;
}

} // namespace culprit::runtime
