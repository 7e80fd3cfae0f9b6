// The values of the run-time options, which common/options.def declares. Any thread may read them at any time.
#pragma once

#include "common/options.h"
#include "runtime/support/basics.h"

#include <atomic>

namespace culprit::runtime {

/// Does not compile unless the option has that value.
consteval std::uint8_t choice(option_id id, std::string_view value) { return index_of_choice(id, value).value(); }

enum class error_mode : std::uint8_t {
  raise = choice(option_id::on_error, "throw"),
  abort = choice(option_id::on_error, "abort"),
  give_code = choice(option_id::on_error, "return")
};

/// Each prints all that those before it do.
enum class log_level : std::uint8_t {
  silent = choice(option_id::log, "silent"),
  errors = choice(option_id::log, "errors"),
  warnings = choice(option_id::log, "warnings"),
  info = choice(option_id::log, "info"),
  trace = choice(option_id::log, "trace")
};

/// The values, by option_id. Only options.cpp writes them.
inline constinit std::atomic<u64> whole_options[std::size(all_options)] = {};
inline constinit std::atomic<double> seconds_options[std::size(all_options)] = {};

/// A number, or the position of a choice.
inline u64 whole_option(option_id id) { return whole_options[static_cast<int>(id)].load(std::memory_order_relaxed); }
inline seconds seconds_option(option_id id) { return seconds(seconds_options[static_cast<int>(id)]); }
/// Empty for no report file.
std::string report_path();

inline bool is_on(option_id id) { return whole_option(id) != 0; }
inline bool waits_after_each_launch() { return whole_option(option_id::check) == choice(option_id::check, "sync"); }
inline bool always_traps() { return whole_option(option_id::stop) == choice(option_id::stop, "trap"); }
inline error_mode chosen_error_mode() { return static_cast<error_mode>(whole_option(option_id::on_error)); }
inline bool logs(log_level level) { return static_cast<log_level>(whole_option(option_id::log)) >= level; }

/// Where a value came from. A layer overrides those before it, in whatever order they are set.
enum class option_layer : std::uint8_t { built_in, compiled_in, environment, configured };

/// Gives each option its built-in value. It must come before any option is read.
void set_built_in_options();

/// Applies "name=value:name=value". Returns what is wrong with it, having changed nothing, or empty.
[[nodiscard]] std::string set_options(option_layer layer, std::string_view text);

} // namespace culprit::runtime
