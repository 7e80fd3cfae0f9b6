#include "runtime/process/publish.h"

#include "runtime/process/state.h"
#include "runtime/support/options.h"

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
  lock.unlock();

  const bool was_silenced = style == printing::whole_always && !logs(log_level::errors);
  if (before == report_state::unreported || was_silenced) print_report(result->report, style);
  if (is_final && before != report_state::written) write_report(result->report);
  return result;
}

} // namespace culprit::runtime
