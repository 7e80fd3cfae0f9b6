// Reads the text of run-time options, "name=value:name=value", for the tool and the runtime.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace culprit {

enum class option_id : std::uint8_t {
#define CULPRIT_OPTION(name, ...) name,
#include "common/options.def"
#undef CULPRIT_OPTION
};

enum class option_type : std::uint8_t { choice, seconds, number, device_count, detectors, path };

struct option_info {
  option_id id;
  std::string_view name;
  option_type type;
  std::string_view default_value, valid;
};

inline constexpr option_info all_options[] = {
#define CULPRIT_OPTION(name, type, default_value, valid, meaning)                                                      \
  {option_id::name, #name, option_type::type, default_value, valid},
#include "common/options.def"
#undef CULPRIT_OPTION
};

inline constexpr int max_simulated_devices = 64;

/// Removes from `text` all up to and including `separator`, and returns what came before it.
constexpr std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + separator.size()));
  return head;
}

/// The position of `value` among the choices of an option.
constexpr std::optional<std::uint8_t> index_of_choice(option_id id, std::string_view value) {
  std::uint8_t index = 0;
  for (std::string_view rest = all_options[static_cast<int>(id)].valid; !rest.empty(); ++index)
    if (take_until(rest, ", ") == value) return index;
  return std::nullopt;
}

/// The bits of the option `detect`.
enum detector : std::uint8_t { race_detector = 1, uninit_detector = 2, barrier_detector = 4, memory_detector = 8 };

constexpr std::optional<std::uint8_t> parse_detectors(std::string_view text) {
  constexpr std::pair<std::string_view, std::uint8_t> names[] = {
      {"none", 0},
      {"race", race_detector},
      {"uninit", uninit_detector},
      {"barrier", barrier_detector},
      {"memory", memory_detector},
      {"all", race_detector | uninit_detector | barrier_detector | memory_detector}};
  std::uint8_t chosen = 0;
  do {
    std::string_view name = take_until(text, ",");
    while (name.starts_with(' ')) name.remove_prefix(1);
    const auto* const found = std::ranges::find(names, name, [](const auto& row) { return row.first; });
    if (found == std::end(names)) return std::nullopt;
    chosen |= found->second;
  } while (!text.empty());
  return chosen;
}

/// One option's value, in the field that suits its type. A choice is its index.
struct option_setting {
  option_id id;
  std::uint64_t whole = 0;
  double seconds = 0;
  std::string text = {};
};

/// Nothing if `text` is not one of the option's values.
inline std::optional<option_setting> parse_option_value(const option_info& option, std::string_view text) {
  const auto parse_number = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  };
  option_setting setting{option.id};
  bool is_valid = true;
  switch (option.type) {
  case option_type::choice:
    is_valid = index_of_choice(option.id, text).has_value();
    setting.whole = index_of_choice(option.id, text).value_or(0);
    break;
  case option_type::seconds:
    is_valid = parse_number(setting.seconds) && std::isfinite(setting.seconds) && setting.seconds >= 0;
    break;
  case option_type::number: is_valid = parse_number(setting.whole); break;
  case option_type::device_count:
    is_valid = parse_number(setting.whole) && setting.whole >= 1 && setting.whole <= max_simulated_devices;
    break;
  case option_type::detectors:
    is_valid = parse_detectors(text).has_value();
    setting.whole = parse_detectors(text).value_or(0);
    break;
  case option_type::path: setting.text = text; break;
  }
  return is_valid ? std::optional(setting) : std::nullopt;
}

struct parsed_options {
  std::vector<option_setting> settings;
  /// What is wrong with the text, with the valid names or values. Empty if nothing is; otherwise there are no settings.
  std::string error;
};

inline parsed_options parse_options(std::string_view text) {
  parsed_options parsed;
  while (!text.empty()) {
    std::string_view value = take_until(text, ":");
    if (value.empty()) continue;
    const bool has_value = value.find('=') != std::string_view::npos;
    const std::string name(take_until(value, "="));
    const option_info* option = std::ranges::find(all_options, name, &option_info::name);
    if (option == std::end(all_options)) {
      std::string names;
      for (const option_info& known : all_options) names += (names.empty() ? "" : ", ") + std::string(known.name);
      return {{}, "unknown option '" + name + "'; the options are " + names};
    }
    const std::optional<option_setting> setting = has_value ? parse_option_value(*option, value) : std::nullopt;
    if (!setting)
      return {{},
              "'" + std::string(value) + "' is not a value of " + name + ", which takes " +
                  (option->type == option_type::choice ? "one of " : "") + std::string(option->valid)};
    parsed.settings.push_back(*setting);
  }
  return parsed;
}

} // namespace culprit
