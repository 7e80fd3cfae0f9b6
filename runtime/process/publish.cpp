#include "runtime/process/publish.h"

#include "runtime/process/state.h"
#include "runtime/report/colour.h"
#include "runtime/report/python.h"
#include "runtime/report/repeats.h"
#include "runtime/support/log.h"
#include "runtime/support/notices.h"

#include <utility>

namespace culprit::runtime {
namespace {

/// Returns false if an option keeps it back.
bool print_report(const failure_report& report, printing style) {
  if (style != printing::whole_always && (!logs(log_level::errors) || hold_back_repeat(report))) return false;
  const size_t length = style == printing::first_line ? report.message.find('\n') : std::string::npos;
  const std::string text = report.message.substr(0, length);
  log(log_level::silent, text, stderr_takes_colour() ? coloured(text, report) : "");
  return true;
}

void record_final_report(const outcome& result) {
  write_report(result.report);
  remember_report(result.report);
  queue_notice(callback_kind::on_failure, result.bytes);
}

} // namespace

void publish(const outcome& result, printing style) {
  print_report(result.report, style);
  record_final_report(result);
}

std::shared_ptr<const outcome> publish(failure& failed, printing style, bool is_final, host_calls calls) {
  const std::lock_guard report_lock(state().report_mutex);
  ledger_lock lock(state().ledger_mutex);
  const report_state before = failed.report;
  std::shared_ptr<const outcome> result = failed.result;
  if (!result || before != report_state::written) {
    const failure copy = failed;
    lock.unlock();
    result = describe(copy, std::move(calls));
    lock.lock();
    // If the context has been lost meanwhile, the next caller builds a report that says so.
    if (failed.context_code == copy.context_code) failed.result = result;
  }
  if (before != report_state::written) failed.report = is_final ? report_state::written : report_state::printed;
  const bool prints = before == report_state::unreported || (style == printing::whole_always && !failed.was_shown);
  if (prints) failed.was_called_usable = result->report.context_alive;
  lock.unlock();

  if (prints && print_report(result->report, style)) with_ledger([&] { failed.was_shown = true; });
  if (is_final && before != report_state::written) record_final_report(*result);
  return result;
}

void correct_printed_report(failure& failed) {
  if (failed.forced == forced_end::none || !std::exchange(failed.was_called_usable, false)) return;
  const std::optional<site> where = failed.record ? find_site(failed.record->site) : std::nullopt;
  const std::string place = where ? " at " + std::string(where->file) + ":" + std::to_string(where->line) : "";
  log(log_level::errors, "about the failure" + place + ": " + explain(failed.forced));
}

} // namespace culprit::runtime
