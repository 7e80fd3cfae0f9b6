// A failure's report: its text, its JSON, and the exception that carries it.
#pragma once

#include "runtime/core/options.h"

#include "culprit/error.h"

namespace culprit::runtime {

/// The words of a message that are not among the report's fields.
struct wording {
  /// What failed. It follows the file and line.
  std::string headline;
  /// Further lines, which follow the values.
  std::vector<std::string> details;
  /// The usual cure, if there is one.
  std::string hint;
  /// The number of blocks in the failed grid.
  std::uint64_t grid_blocks = 0;
  std::uint64_t shared_bytes = 0;
};

/// Fills in the message, the host and the rank.
void finish_report(failure_report& report, const wording& words);

std::string index_text(const index3& index);
std::string position_text(const std::string& file, unsigned line);
/// Such as " to the device", or empty.
const char* direction_text(transfer_direction direction);
std::string report_json(const failure_report& report);

/// Appends the report's JSON to the report file, if there is one.
void write_report(const failure_report& report);

/// Prints "culprit: " and `text` on stderr as one write, if the option `log` is at `level` or above.
void log(log_level level, const std::string& text);

/// Throws the class that `report->type` names.
[[noreturn]] void throw_report(const std::shared_ptr<const failure_report>& report);

/// Throws a standard exception by its unqualified name, or the text itself for "const char*". Returns if there is none such.
void throw_standard(std::string_view type, const char* text);

} // namespace culprit::runtime
