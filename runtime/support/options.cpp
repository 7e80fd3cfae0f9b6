#include "runtime/support/options.h"

#include "runtime/support/locks.h"

#include <climits>
#include <unistd.h>

namespace culprit::runtime {
namespace {

/// For each option, the highest layer that has set it. Needs tables_mutex.
constinit option_layer set_by[std::size(all_options)] = {};

struct stored_path {
  std::string report;
};

/// The program may change its folder before anything fails.
std::string absolute_path(const std::string& path) {
  char folder[PATH_MAX];
  return path.empty() || path.starts_with('/') || !getcwd(folder, sizeof folder) ? path : folder + ("/" + path);
}

void store(option_layer layer, const option_setting& setting) {
  const std::lock_guard lock(tables_mutex);
  const int index = static_cast<int>(setting.id);
  if (set_by[index] > layer) return;
  set_by[index] = layer;
  whole_options[index] = setting.whole;
  seconds_options[index] = setting.seconds;
  if (setting.id == option_id::report) immortal<stored_path>().report = absolute_path(setting.text);
}

} // namespace

std::string report_path() {
  const std::lock_guard lock(tables_mutex);
  return immortal<stored_path>().report;
}

void set_built_in_options() {
  for (const option_info& option : all_options)
    store(option_layer::built_in, *parse_option_value(option, option.default_value));
}

std::string set_options(option_layer layer, std::string_view text) {
  const parsed_options parsed = parse_options(text);
  for (const option_setting& setting : parsed.settings) store(layer, setting);
  return parsed.error;
}

} // namespace culprit::runtime
