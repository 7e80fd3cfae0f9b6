#include "runtime/process/deliver.h"

#include "runtime/process/callbacks.h"
#include "runtime/process/counts.h"
#include "runtime/process/holds.h"
#include "runtime/process/probes.h"
#include "runtime/process/site_reports.h"
#include "runtime/process/waits.h"
#include "runtime/report/call_stack.h"
#include "runtime/report/error_class.h"
#include "runtime/report/frameworks.h"
#include "runtime/report/repeats.h"

#include <cstdio>

namespace culprit::runtime {
namespace {

using for_other_code = undelivered_note::for_other_code;

/// Whether the program will look at the status that is returned here.
bool is_result_read(const check_point& at, const std::optional<site>& where) {
  if (at.is_explicit) return false;
  if (!where) return !at.caller || at.is_last_error;
  return (where->kind == detail::call_site || where->kind == detail::launch_call_site) &&
         !(where->flags & (detail::result_discarded | detail::result_voided));
}

/// A native assert or trap, or any fault of a prebuilt library's, that only code which was not rewritten has met behaves as it
/// would without culprit.
bool stays_native(const failure& failed, const check_point& at) {
  if (failed.record || at.site || at.is_explicit) return false;
  const auto is_prebuilt = [](const launch& made) { return made.code && !made.code->host_function; };
  return failed.context_code == cudaErrorAssert || failed.context_code == cudaErrorLaunchFailure ||
         (!failed.origin.candidates.empty() && std::ranges::all_of(failed.origin.candidates, is_prebuilt));
}

host_calls find_host_calls(thread_state& thread, const check_point& at, bool is_own_launch) {
  std::vector<caller> calls = calls_to(thread, at);
  if (is_own_launch) return {std::move(calls), {}};
  if (!has_own_line(calls)) return {};
  return {{}, std::move(calls)};
}

/// Counts the failure, and reports it in the way that suits `mode`.
std::shared_ptr<const outcome> report(thread_state& thread, const std::shared_ptr<failure>& failed,
                                      const check_point& at, const wait& waited, error_mode mode) {
  ledger_lock lock(state().ledger_mutex);
  const bool is_new = !failed->result || failed->report != report_state::written;
  const bool is_own_launch = waited.kind != wait_kind::wait && at.site && at.site == thread.last_launch.made.site &&
                             failed->origin.is_certain() && !failed->origin.may_be_in_graph &&
                             failed->origin.streams.front().first == thread.last_launch.made.number;
  const std::shared_ptr<context_state> context = state().is_exiting ? nullptr : state().find_context(failed->context);
  failed->has_reporter = true;
  lock.unlock();

  if (is_new && context) count_failed_blocks(*context, failed);
  thread.last_raised =
      publish(*failed, printing_for(mode), true, is_new ? find_host_calls(thread, at, is_own_launch) : host_calls());
  if (mode == error_mode::abort) abort_program();
  return thread.last_raised;
}

delivery hand_over(thread_state& thread, const std::shared_ptr<const outcome>& result, error_mode mode) {
  const auto code = static_cast<cudaError_t>(result->report.code);
  if (mode == error_mode::raise) return {code, &result->raised};
  thread.handed = result;
  thread.was_just_handed = true;
  return {code};
}

/// A check that could not tell the program leaves the code for a read of the last error, as plain CUDA's wait would have.
void note_undelivered(thread_state& thread, const wait& waited, const check_point& at) {
  const std::optional<site> where = at.site ? find_site(at.site) : std::nullopt;
  const bool is_read_next = where && where->flags & detail::handled_next;
  const bool was_wait = waited.kind == wait_kind::wait;
  note_whether_owed(true);
  thread.undelivered = {waited,
                        is_read_next ? for_other_code::delivery
                        : was_wait   ? for_other_code::code
                                     : for_other_code::nothing,
                        !was_wait};
}

} // namespace

error_mode error_mode_at(const check_point& at) {
  const std::optional<site> where = at.site ? find_site(at.site) : std::nullopt;
  const bool lacks_exceptions = where ? where->lacks_exceptions : program_lacks_exceptions();
  const error_mode asked = chosen_error_mode();
  if (asked == error_mode::abort || (lacks_exceptions && asked != error_mode::give_code)) return error_mode::abort;
  if (lacks_exceptions || !at.caller || at.is_last_error || at.caller->is_unwinding()) return error_mode::give_code;
  if (at.is_explicit) return error_mode::raise;
  return where && !(where->flags & detail::cannot_throw) ? asked : error_mode::give_code;
}

printing printing_for(error_mode mode) {
  if (mode == error_mode::raise) return printing::first_line;
  return mode == error_mode::abort ? printing::whole_always : printing::whole;
}

std::vector<caller> calls_to(thread_state& thread, const check_point& at) {
  const activity doing = thread.doing();
  // While lines are looked up, unseen code must not wait past a failure, and the keeper must not take this call to have stalled.
  const auto step_outside = [&] {
    if (thread.doing() != activity::in_call) return;
    if (state().has_undelivered_failure && !thread.open_calls) place_gates();
    thread.start(activity::outside);
  };
  std::vector<caller> calls =
      host_callers(at.caller ? at.caller->return_address : thread.shim_return_address, step_outside);
  if (thread.doing() != doing) thread.start(doing);
  return calls;
}

void abort_program() {
  print_held_back_counts();
  end_callbacks();
  std::fflush(nullptr);
  std::abort();
}

delivery deliver(thread_state& thread, const check_point& at, const wait& waited, cudaError_t status) {
  const std::optional<site> where = at.site ? find_site(at.site) : std::nullopt;
  const error_mode mode = error_mode_at(at);
  // A call's own error must not be hidden behind a kernel's.
  const bool hands_code =
      is_result_read(at, where) && (status == cudaSuccess || status == cudaErrorNotReady || is_sticky(status));
  const bool tells = mode != error_mode::give_code || hands_code;
  const bool has_returned = status != cudaErrorNotReady && !at.is_last_error;

  while (const std::shared_ptr<failure> failed = take_due(thread, waited, has_returned, tells)) {
    if (failed->is_handled()) {
      report(thread, failed, at, waited, error_mode::give_code);
    } else if (stays_native(*failed, at)) {
      const std::lock_guard lock(state().ledger_mutex);
      tell(failed, waited);
      // The code that is returned now is not that of the failure before.
      thread.handed = nullptr;
    } else if (const auto result = report(thread, failed, at, waited, mode); tells) {
      return hand_over(thread, result, mode);
    }
  }

  ledger_lock lock(state().ledger_mutex);
  const std::shared_ptr<context_state> context = state().find_context(waited.context);
  const std::shared_ptr<failure> cause = context ? context->first_cause : nullptr;
  if (!tells && choose_due(state().failures.open(), waited,
                           [](const failure& failed) { return failed.report == report_state::written; }))
    note_undelivered(thread, waited, at);
  lock.unlock();
  if (!cause || stays_native(*cause, at) || (at.is_last_error && !is_sticky(status)))
    // A callback has taken none of the program's failures, but must not see success over one.
    return {thread.is_in_callback ? peek_at_due_code(waited, status) : status};
  return hand_over(thread, report(thread, cause, at, waited, mode), mode);
}

delivery deliver_first_cause(thread_state& thread, const check_point& at, context_state* context, cudaError_t status) {
  with_ledger([&] { begin_wait(thread, wait_kind::launch, 0); });
  leave_wait(thread, context, status, false);
  const delivery result = deliver(thread, at, thread.latest_wait, status);
  finish_wait(thread, result.status);
  return result;
}

cudaError_t peek_at_due_code(const wait& waited, cudaError_t status) {
  if (status != cudaSuccess) return status;
  const std::lock_guard lock(state().ledger_mutex);
  const auto due =
      choose_due(state().failures.open(), waited, [](const failure& failed) { return !failed.is_handled(); });
  return due ? code_of(*due) : status;
}

} // namespace culprit::runtime
