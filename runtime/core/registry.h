// The tables that rewritten units have registered.
#pragma once

#include "culprit/detail/site.h"

#include <optional>
#include <string>
#include <vector>

namespace culprit::runtime {

using detail::u32;
using detail::u64;

struct site : detail::site_info {
  /// Some unit that has it was built with -fno-exceptions.
  bool lacks_exceptions = false;
};

void add_unit_tables(const detail::unit_info& unit);
void add_thrown_type(const detail::thrown_type& type);

/// A site in a header has the flags of every unit that has it, since the linker keeps any one unit's code.
std::optional<site> find_site(u64 id);
const detail::thrown_type* find_thrown_type(u64 key);

/// Whether no unit was built with exceptions.
bool program_lacks_exceptions();

/// What the tables say of the kernels of one unqualified name.
struct kernel_traits {
  bool may_reach_site = true;
  bool launches_children = false;
  u64 pointer_parameters = 0;
};
kernel_traits traits_of_kernel(const std::string& unqualified_name, u64 site_id);

/// The unqualified names of the kernels that are known to reach a site, or of those among them that the device launches.
std::vector<std::string> kernels_reaching(u64 site_id, bool only_children);

} // namespace culprit::runtime
