#include "runtime/core/options.h"

#include "runtime/core/shared.h"
#include "runtime/sim/hooks.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

namespace culprit::runtime {
namespace {

/// A choice's index, a number, or text.
struct parsed_value {
  std::uint64_t whole = 0;
  double seconds = 0;
  std::string text;
};

struct option_store {
  option_values values;
  std::mutex mutex;
  std::string report;
  /// By option: the highest layer that has set it.
  std::array<option_layer, 16> set_by{};
  std::atomic<bool> has_read_environment = false;
};

enum class value_type : std::uint8_t { choice, seconds, number, device_count, path };

struct option_info {
  std::string_view name;
  value_type type;
  /// The choices, separated by ", "; or what a value must be.
  std::string_view valid;
  void (*set)(option_store&, const parsed_value&);
};

template <auto Field> void set_whole(option_store& store, const parsed_value& value) {
  auto& field = store.values.*Field;
  field = static_cast<decltype(field.load())>(value.whole);
}

template <auto Field> void set_seconds(option_store& store, const parsed_value& value) {
  store.values.*Field = value.seconds;
}

void set_report(option_store& store, const parsed_value& value) {
  // The program may change its folder before anything fails.
  std::error_code unused;
  store.report = value.text.empty() ? "" : std::filesystem::absolute(value.text, unused).string();
}

constexpr std::uint64_t max_simulated_devices = 64;

constexpr option_info all_options[] = {
    {"check", value_type::choice, "sync, deferred", set_whole<&option_values::check>},
    {"wait", value_type::seconds, "a number of seconds", set_seconds<&option_values::wait>},
    {"on_error", value_type::choice, "throw, abort, return", set_whole<&option_values::on_error>},
    {"stop", value_type::choice, "auto, trap", set_whole<&option_values::stop>},
    {"hang_timeout", value_type::seconds, "a number of seconds", set_seconds<&option_values::hang_timeout>},
    {"log", value_type::choice, "silent, errors, warnings, info, trace", set_whole<&option_values::log>},
    {"trace_kernels", value_type::choice, "0, 1", set_whole<&option_values::trace_kernels>},
    {"trace_transfers", value_type::choice, "0, 1", set_whole<&option_values::trace_transfers>},
    {"validate_args", value_type::choice, "0, 1", set_whole<&option_values::validate_args>},
    {"seed", value_type::number, "a whole number", set_whole<&option_values::seed>},
    {"devices", value_type::device_count, "a whole number from 1 to 64", set_whole<&option_values::devices>},
    {"report", value_type::path, "a path", set_report},
};

/// Removes from `text` all up to and including `separator`, and returns what came before it.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + separator.size()));
  return head;
}

template <class Number> bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

std::optional<parsed_value> parse_value(const option_info& option, std::string_view text) {
  parsed_value value;
  bool is_valid = false;
  switch (option.type) {
  case value_type::choice:
    for (std::string_view rest = option.valid; !rest.empty(); ++value.whole)
      if (take_until(rest, ", ") == text) return value;
    break;
  case value_type::seconds:
    is_valid = parse_number(text, value.seconds) && std::isfinite(value.seconds) && value.seconds >= 0;
    break;
  case value_type::number: is_valid = parse_number(text, value.whole); break;
  case value_type::device_count:
    is_valid = parse_number(text, value.whole) && value.whole >= 1 && value.whole <= max_simulated_devices;
    break;
  case value_type::path:
    value.text = text;
    is_valid = true;
    break;
  }
  return is_valid ? std::optional(value) : std::nullopt;
}

option_store& store() { return shared<option_store, shared_slot::options>(); }

} // namespace

std::string set_options(option_layer layer, std::string_view text) {
  std::vector<std::pair<const option_info*, parsed_value>> settings;
  while (!text.empty()) {
    std::string_view value = take_until(text, ":");
    if (value.empty()) continue;
    const bool has_value = value.find('=') != std::string_view::npos;
    const std::string name(take_until(value, "="));
    const option_info* option = std::ranges::find(all_options, name, &option_info::name);
    if (option == std::end(all_options)) {
      std::string names;
      for (const option_info& known : all_options) names += (names.empty() ? "" : ", ") + std::string(known.name);
      return "unknown option '" + name + "'; the options are " + names;
    }
    const std::optional<parsed_value> parsed = has_value ? parse_value(*option, value) : std::nullopt;
    if (!parsed)
      return "'" + std::string(value) + "' is not a value of " + name + ", which takes " +
             (option->type == value_type::choice ? "one of " : "") + std::string(option->valid);
    settings.emplace_back(option, *parsed);
  }

  option_store& all = store();
  const std::lock_guard lock(all.mutex);
  for (const auto& [option, value] : settings) {
    option_layer& set_by = all.set_by[option - all_options];
    if (set_by > layer) continue;
    set_by = layer;
    option->set(all, value);
  }
  return "";
}

void set_options_or_exit(option_layer layer, std::string_view text, const char* source) {
  const std::string error = set_options(layer, text);
  if (error.empty()) return;
  std::fprintf(stderr, "culprit: %s: %s\n", source, error.c_str());
  std::exit(2);
}

const option_values& options() {
  option_store& all = store();
  if (!all.has_read_environment.load(std::memory_order_relaxed) && !all.has_read_environment.exchange(true))
    if (const char* text = std::getenv("CULPRIT_OPTIONS"))
      set_options_or_exit(option_layer::environment, text, "CULPRIT_OPTIONS");
  return all.values;
}

std::string report_path() {
  options();
  const std::lock_guard lock(store().mutex);
  return store().report;
}

} // namespace culprit::runtime

void culprit_sim_options(std::uint64_t* seed, int* devices) {
  *seed = culprit::runtime::options().seed;
  *devices = culprit::runtime::options().devices;
}
