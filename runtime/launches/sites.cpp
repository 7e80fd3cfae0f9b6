#include "runtime/launches/sites.h"

#include "runtime/support/locks.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

namespace culprit::runtime {
namespace {

/// Start-up only lists the units. Their kernels are indexed at the first launch, and their sites when something first fails.
struct registry {
  std::vector<const detail::unit_info*> units;
  std::unordered_map<u64, const detail::thrown_type*> thrown_types;

  std::map<std::pair<u64, u32>, const detail::term_info*> terms;
  std::map<std::pair<u64, u32>, std::span<const detail::operation_info>> groups;
  device_call_graph calls;

  /// It also brings `terms`, `groups` and `calls` up to date.
  const std::unordered_map<u64, site>& sites() {
    for (; units_in_sites_ < units.size(); ++units_in_sites_) {
      const detail::unit_info& unit = *units[units_in_sites_];
      for (const detail::site_info& info : std::span(unit.sites, unit.site_count)) {
        site& merged = sites_.try_emplace(info.id, site{info}).first->second;
        merged.flags |= info.flags;
        merged.lacks_exceptions |= !unit.has_exceptions;
        if (!merged.source) std::tie(merged.source, merged.column) = std::pair(info.source, info.column);
      }
      for (const detail::term_info& term : std::span(unit.terms, unit.term_count))
        terms.try_emplace({term.site, term.key}, &term);
      add_groups(std::span(unit.operations, unit.operation_count));
      calls.add(std::span(unit.calls, unit.call_count));
    }
    return sites_;
  }

  const std::unordered_map<std::string, kernel_group>& kernels() {
    for (; units_in_kernels_ < units.size(); ++units_in_kernels_) {
      const detail::unit_info& unit = *units[units_in_kernels_];
      for (const detail::kernel_info& info : std::span(unit.kernels, unit.kernel_count)) add_kernel(unit, info);
    }
    return kernels_;
  }

private:
  void add_groups(std::span<const detail::operation_info> rows) {
    for (auto first = rows.begin(), row = first; row != rows.end(); ++row) {
      if (row->site != row->group_site) continue;
      groups.try_emplace({row->site, row->key}, first, row + 1);
      first = row + 1;
    }
  }

  void add_kernel(const detail::unit_info& unit, const detail::kernel_info& info) {
    kernel_group& group = kernels_.try_emplace(info.name, kernel_group{detail::never_waits, 0, {}}).first->second;
    // never_waits must hold of every kernel in the group, and any other flag of one.
    group.flags = ((group.flags | info.flags) & ~detail::never_waits) | (group.flags & info.flags);
    group.pointer_parameters |= info.pointer_parameters;
    for (const u32 index : std::span(unit.reach + info.first_reach, info.reach_count))
      group.reached_sites.insert(unit.sites[index].id);
  }

  size_t units_in_sites_ = 0, units_in_kernels_ = 0;
  std::unordered_map<u64, site> sites_;
  std::unordered_map<std::string, kernel_group> kernels_;
};

registry& tables() { return immortal<registry>(); }

template <class Map> std::optional<typename Map::mapped_type> look_up(const Map& map, const auto& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

} // namespace

void add_unit_tables(const detail::unit_info& unit) {
  const std::lock_guard lock(tables_mutex);
  tables().units.push_back(&unit);
}

void add_thrown_type(const detail::thrown_type& type) {
  const std::lock_guard lock(tables_mutex);
  tables().thrown_types.try_emplace(type.key, &type);
}

std::optional<site> find_site(u64 id) {
  const std::lock_guard lock(tables_mutex);
  return look_up(tables().sites(), id);
}

const detail::term_info* find_term(u64 site_id, u32 key) {
  const std::lock_guard lock(tables_mutex);
  tables().sites();
  return look_up(tables().terms, std::pair(site_id, key)).value_or(nullptr);
}

std::span<const detail::operation_info> find_group(u64 site_id, u32 key) {
  const std::lock_guard lock(tables_mutex);
  tables().sites();
  return look_up(tables().groups, std::pair(site_id, key)).value_or(std::span<const detail::operation_info>());
}

device_callers find_device_callers(const caller_clues& clues) {
  const std::lock_guard lock(tables_mutex);
  tables().sites();
  return tables().calls.find_callers(clues);
}

const detail::thrown_type* find_thrown_type(u64 key) {
  const std::lock_guard lock(tables_mutex);
  return look_up(tables().thrown_types, key).value_or(nullptr);
}

bool program_lacks_exceptions() {
  const std::lock_guard lock(tables_mutex);
  return !tables().units.empty() && std::ranges::none_of(tables().units, &detail::unit_info::has_exceptions);
}

std::optional<kernel_group> find_kernel_group(const std::string& unqualified_name) {
  const std::lock_guard lock(tables_mutex);
  return look_up(tables().kernels(), unqualified_name);
}

std::vector<std::string> kernels_reaching(u64 site_id, bool only_children) {
  const std::lock_guard lock(tables_mutex);
  std::vector<std::string> names;
  for (const auto& [name, group] : tables().kernels())
    if (group.reached_sites.contains(site_id) && (!only_children || group.flags & detail::launched_on_device))
      names.push_back(name);
  return names;
}

} // namespace culprit::runtime
