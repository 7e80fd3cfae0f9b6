// The run-time options. Each layer overrides the one before: --defaults, CULPRIT_OPTIONS, configure().
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace culprit::runtime {

// The order of each enum is that of its names in the table of options.
enum class check_mode : std::uint8_t { sync, deferred };
enum class error_mode : std::uint8_t { raise, abort, give_code, unset };
enum class stop_mode : std::uint8_t { automatic, trap };
enum class log_level : std::uint8_t { silent, errors, warnings, info, trace };

/// Any thread may read these at any time.
struct option_values {
  std::atomic<check_mode> check = check_mode::sync;
  std::atomic<double> wait = 1;
  std::atomic<error_mode> on_error = error_mode::unset;
  std::atomic<stop_mode> stop = stop_mode::automatic;
  std::atomic<double> hang_timeout = 10;
  std::atomic<log_level> log = log_level::errors;
  std::atomic<bool> trace_kernels = false, trace_transfers = false, validate_args = false;
  std::atomic<std::uint64_t> seed = 0;
  std::atomic<int> devices = 1;
};

/// The first call reads CULPRIT_OPTIONS, and ends the program if it is not valid.
const option_values& options();

/// Empty for no report file.
std::string report_path();

enum class option_layer : std::uint8_t { defaults, environment, configured };

/// Applies "name=value:name=value". Returns what is wrong with it, having changed nothing, or empty.
[[nodiscard]] std::string set_options(option_layer layer, std::string_view text);

/// The same, for start-up: an error ends the program. `source` names where the text came from.
void set_options_or_exit(option_layer layer, std::string_view text, const char* source);

} // namespace culprit::runtime
