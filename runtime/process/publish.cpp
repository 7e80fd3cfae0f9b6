#include "runtime/process/publish.h"

#include "runtime/process/state.h"
#include "runtime/support/options.h"

#include <utility>

namespace culprit::runtime {

void print_report(const failure_report& report, printing style) {
  const size_t length = style == printing::first_line ? report.message.find('\n') : std::string::npos;
  log(style == printing::whole_always ? log_level::silent : log_level::errors, report.message.substr(0, length));
}

std::shared_ptr<const outcome> publish(failure& failed, printing style, bool is_final,
                                       const std::vector<caller>& host_callers) {
  const std::lock_guard report_lock(state().report_mutex);
  ledger_lock lock(state().ledger_mutex);
  const report_state before = failed.report;
  std::shared_ptr<const outcome> result = failed.result;
  if (!result || before != report_state::written) {
    const failure copy = failed;
    lock.unlock();
    result = describe(copy, host_callers);
    lock.lock();
    // If the context has been lost meanwhile, the next caller builds a report that says so.
    if (failed.context_code == copy.context_code) failed.result = result;
  }
  if (before != report_state::written) failed.report = is_final ? report_state::written : report_state::printed;
  const bool was_silenced = style == printing::whole_always && !logs(log_level::errors);
  const bool prints = before == report_state::unreported || was_silenced;
  if (prints) failed.was_called_usable = result->report.context_alive;
  lock.unlock();

  if (prints) print_report(result->report, style);
  if (is_final && before != report_state::written) write_report(result->report);
  return result;
}

void correct_printed_report(failure& failed) {
  if (failed.forced == forced_end::none || !std::exchange(failed.was_called_usable, false)) return;
  const std::optional<site> where = failed.record ? find_site(failed.record->site) : std::nullopt;
  const std::string place = where ? " at " + std::string(where->file) + ":" + std::to_string(where->line) : "";
  log(log_level::errors, "about the failure" + place + ": " + explain(failed.forced));
}

} // namespace culprit::runtime
