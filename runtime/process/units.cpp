#include "runtime/process/units.h"

#include "runtime/launches/kernels.h"
#include "runtime/support/locks.h"
#include "runtime/support/options.h"

namespace culprit::runtime {
namespace {

/// Needs tables_mutex.
struct unit_table {
  std::vector<const culprit_binary*> binaries;
  std::vector<bindable_unit> units;
};

std::vector<const culprit_backend*> backends() {
  const std::lock_guard lock(tables_mutex);
  std::vector<const culprit_backend*> all;
  for (const culprit_binary* binary : immortal<unit_table>().binaries)
    if (binary->cudart->backend) all.push_back(binary->cudart->backend);
  return all;
}

} // namespace

void add_binary(const culprit_binary& binary) {
  const std::lock_guard lock(tables_mutex);
  immortal<unit_table>().binaries.push_back(&binary);
}

void add_bindable_unit(bindable_unit unit) {
  const std::lock_guard lock(tables_mutex);
  immortal<unit_table>().units.push_back(unit);
  if (unit.info->spans_symbol) any_unit_checks_bounds = true;
  if (unit.info->call_notes_symbol) any_unit_notes_calls = true;
  require_binding_again();
}

std::vector<bindable_unit> bindable_units(size_t first) {
  const std::lock_guard lock(tables_mutex);
  const std::vector<bindable_unit>& units = immortal<unit_table>().units;
  return {units.begin() + static_cast<std::ptrdiff_t>(first), units.end()};
}

const culprit_binary* first_binary() {
  const std::lock_guard lock(tables_mutex);
  const std::vector<const culprit_binary*>& binaries = immortal<unit_table>().binaries;
  return binaries.empty() ? nullptr : binaries.front();
}

const culprit_cudart& any_cudart() { return *first_binary()->cudart; }

const culprit_backend* first_backend() {
  const std::vector<const culprit_backend*> all = backends();
  return all.empty() ? nullptr : all.front();
}

void configure_backends() {
  const culprit_simulator_options options{
      whole_option(option_id::seed), static_cast<int>(whole_option(option_id::devices)),
      static_cast<unsigned>(whole_option(option_id::detect)), whole_option(option_id::shadow_limit)};
  for (const culprit_backend* backend : backends()) backend->configure(&options);
  if (options.detectors && first_backend() && !simulator_has_detected.exchange(true)) require_binding_again();
}

} // namespace culprit::runtime
