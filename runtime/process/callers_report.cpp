#include "runtime/process/callers_report.h"

#include "runtime/launches/sites.h"
#include "runtime/process/units.h"
#include "runtime/report/frameworks.h"

#include <cstring>

namespace culprit::runtime {
namespace {

using namespace detail;

u64 linear(const u32 (&index)[3], const u32 (&size)[3]) {
  return (u64{index[2]} * size[1] + index[1]) * size[0] + index[0];
}

/// The call of a function that always fails, if the record's own thread left the note of it. Any other warp's note decodes to a
/// number that is no site's id.
std::optional<site> failing_call_of(const record& written, u64 block, u32 thread) {
  if (!(written.caller_lanes >> thread % 32 & 1)) return std::nullopt;
  const std::optional<site> call =
      find_site(written.caller_site ^ caller_seal(written.grid_id, block, thread, written.caller_lanes));
  return call && call->kind == caller_site ? call : std::nullopt;
}

/// `name` is as function_name::full has it.
std::string unqualified(std::string_view name) {
  std::string outside_arguments;
  int depth = 0;
  for (const char c : name) {
    if (depth == 0 && c != '<') outside_arguments += c;
    depth += (c == '<') - (c == '>');
  }
  return outside_arguments.substr(outside_arguments.rfind(':') + 1);
}

caller caller_at(const auto& call) { return {call.function, call.file, call.line, call_side::device, ""}; }

} // namespace

void describe_device_callers(const record& written, failure_report& report, wording& words) {
  const u64 block = linear(written.block, written.grid_dim);
  const auto thread = static_cast<u32>(linear(written.thread, written.block_dim));
  const std::optional<site> failing_call = failing_call_of(written, block, thread);
  const std::string kernel = unqualified(report.kernel);
  caller_clues clues{.site = written.site, .kernel = kernel, .failing_call = failing_call ? &*failing_call : nullptr};
  std::memcpy(clues.notes.data(), std::end(written.payload) - sizeof clues.notes, sizeof clues.notes);
  for (u32& note : clues.notes) note ^= call_note_seal(written.grid_id, static_cast<u32>(block), thread);

  const device_callers found = find_device_callers(clues);
  if (failing_call) report.callers.push_back(caller_at(*failing_call));
  for (const call_info* call : found.certain) report.callers.push_back(caller_at(*call));
  for (const call_info* call : found.possible) report.possible_callers.push_back(caller_at(*call));
  if (found.possible.size() > 1 && has_own_line(report.possible_callers) && !any_unit_notes_calls && words.hint.empty())
    words.hint = "build with --callers, which can tell most calls apart";
}

} // namespace culprit::runtime
