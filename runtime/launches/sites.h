// The tables that rewritten units have registered: their sites, kernels and calls, and the types that they throw.
#pragma once

#include "runtime/launches/device_callers.h"

#include "culprit/detail/site.h"

#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

namespace culprit::runtime {

struct site : detail::site_info {
  /// Some unit that has it was built with -fno-exceptions.
  bool lacks_exceptions = false;
};

void add_unit_tables(const detail::unit_info& unit);
void add_thrown_type(const detail::thrown_type& type);

/// A site in a header has the flags of every unit that has it, since the linker keeps any one unit's code.
std::optional<site> find_site(u64 id);
const detail::term_info* find_term(u64 site_id, u32 key);
/// The operations of a group of float_checks.h. Empty if no unit has it.
std::span<const detail::operation_info> find_group(u64 site_id, u32 key);
const detail::thrown_type* find_thrown_type(u64 key);
device_callers find_device_callers(const caller_clues& clues);

/// Whether no unit was built with exceptions.
bool program_lacks_exceptions();

/// What the tables say of all the kernels of one unqualified name. A symbol cannot be matched to one overload or instantiation.
struct kernel_group {
  /// detail::kernel_flags.
  u32 flags = 0;
  u64 pointer_parameters = 0;
  std::unordered_set<u64> reached_sites;
};

/// Nothing if no rewritten unit has such a kernel.
std::optional<kernel_group> find_kernel_group(const std::string& unqualified_name);

/// The unqualified names of the kernels that are known to reach a site, or of those among them that the device launches.
std::vector<std::string> kernels_reaching(u64 site_id, bool only_children);

} // namespace culprit::runtime
