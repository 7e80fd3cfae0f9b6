// A failure's report: its text, its JSON, and the file that the JSON goes to.
#pragma once

#include "culprit/error.h"

namespace culprit::runtime {

/// How many of its failed blocks a report's JSON lists.
inline constexpr size_t max_listed_blocks = 64;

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

} // namespace culprit::runtime
