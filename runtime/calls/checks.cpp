#include "runtime/calls/checks.h"

#include "runtime/calls/last_error.h"
#include "runtime/process/contexts.h"
#include "runtime/process/holds.h"
#include "runtime/process/site_reports.h"
#include "runtime/process/waits.h"
#include "runtime/report/error_class.h"
#include "runtime/report/frameworks.h"
#include "runtime/report/python.h"

#include <cmath>
#include <utility>

namespace culprit::runtime {
namespace {

bool is_never_raised(cudaError_t status) {
  switch (status) {
  case cudaSuccess:
  case cudaErrorNotReady:
  case cudaErrorCudartUnloading:
  case cudaErrorPeerAccessAlreadyEnabled:
  case cudaErrorPeerAccessNotEnabled:
  case cudaErrorHostMemoryAlreadyRegistered:
  case cudaErrorHostMemoryNotRegistered: return true;
  default: return false;
  }
}

/// Polls, because a wait that blocks could not give up.
cudaError_t wait_for_launch(context_state& context, const launch_note& note) {
  const quiet_calls quiet(*note.cudart);
  const auto waits_run_out = [&](unsigned more) {
    const std::lock_guard lock(state().ledger_mutex);
    stream* on = state().history.find_stream(note.made.stream);
    return on ? on->waits_run_out += more : 0;
  };
  // Each of many launches behind a kernel that waits for the host would otherwise take the whole time.
  const auto limit = [&] {
    return seconds_option(option_id::wait) / std::exp2(2.0 * (std::max(1U, waits_run_out(0)) - 1));
  };
  const cudaError_t status = poll_until(context, [&] { return note.cudart->cudaStreamQuery(note.stream); }, limit);
  if (status == cudaErrorNotReady) waits_run_out(1);
  return status;
}

const culprit_raised* raise_refusal(thread_state& thread, const check_point& at) {
  const launch_note& note = thread.last_launch;
  const std::optional<site> where = find_site(at.site);
  const u32 flags = where ? where->flags : 0;
  const bool is_used = where && where->kind == detail::launch_call_site && !(flags & detail::result_discarded);
  if (is_never_raised(note.status) || (is_used && !note.bad_argument)) return nullptr;
  // No CUDA call would have told the program of a bad argument, so its own check is not written for one.
  return raise_own_error(thread, diagnose_launch(note), at, flags & detail::handled_next && !note.bad_argument);
}

/// Needs the ledger's mutex. Returns whether the check is to wait for the launch's stream.
bool cover_launch(thread_state& thread, const launch& made) {
  engine_state& all = state();
  const bool was_begun = thread.has_unfinished_wait && thread.latest_wait.kind == wait_kind::launch_that_waits;
  wait& at = was_begun ? thread.latest_wait : begin_wait(thread, wait_kind::launch, made.context);
  if (const stream* on = all.history.find_stream(made.stream)) at.covered.merge(on->after);
  at.covered.extend(made.stream, made.submitted);
  // Under check=deferred it waits only for a kernel that is known to have failed ahead of it.
  return was_begun || choose_due(all.failures.open(), at,
                                 [](const failure& failed) { return !failed.has_ended() && !failed.is_handled(); });
}

delivery check_launch(thread_state& thread, const check_point& at) {
  engine_state& all = state();
  launch_note& note = thread.last_launch;
  note.is_fresh = false;
  note.made.site = at.site;
  if (note.status != cudaSuccess) [[unlikely]] {
    const seen_call seen(thread);
    return is_sticky(note.status) ? deliver_lost_context(thread, at, note.status)
                                  : delivery{note.status, raise_refusal(thread, at)};
  }
  ledger_lock lock(all.ledger_mutex);
  if (note.is_captured) all.graphs.name_site(note.made.number, at.site);
  if (!note.made.submitted) return {cudaSuccess};
  all.history.name_site(note.made, at.site);
  collect_records();
  if (all.has_open_failure.load(std::memory_order_relaxed)) [[unlikely]]
    all.failures.name_site(note.made.number, at.site);
  else if (!thread.has_unfinished_wait) [[likely]]
    return {cudaSuccess};

  const bool waits = cover_launch(thread, note.made);
  const seen_call seen(thread);
  if (waits) enter_wait(thread, false);
  lock.unlock();
  context_state& context = *thread.context;
  const cudaError_t waited = waits ? wait_for_launch(context, note) : cudaErrorNotReady;
  delivery result{cudaSuccess};
  if (leave_wait(thread, &context, waited, true)) [[unlikely]] {
    result = deliver(thread, at, thread.latest_wait,
                     waited == cudaSuccess || is_sticky(waited) ? waited : cudaErrorNotReady);
    if (result.status == cudaErrorNotReady) result.status = cudaSuccess;
    finish_wait(thread, result.status);
  }
  thread.start(activity::in_call);
  return result;
}

delivery check_last_error(thread_state& thread, const check_point& at, const site& where, thread_state::statuses read) {
  const bool clears = std::string_view(where.text) == "cudaGetLastError";
  if (!(where.flags & detail::result_voided))
    return {deliver_at_last_error(thread, *at.caller->binary->cudart, {at.caller, at.site, false, true},
                                  read.provisional, read.real, clears)};
  if (clears) thread.undelivered.reset();
  return {read.provisional};
}

/// The call's shim has found that a failure may be due, or the call has failed.
[[gnu::noinline]] delivery check_call(thread_state& thread, const check_point& at, cudaError_t status,
                                      std::optional<thread_state::statuses> waited) {
  const std::optional<site> where = find_site(at.site);
  if (!where || status == cudaErrorCudartUnloading) return {status};
  if (role_of_call(where->text) == call_role::last_error)
    return waited ? check_last_error(thread, at, *where, *waited) : delivery{status};
  const culprit_cudart& cudart = *at.caller->binary->cudart;
  // Version 0.1 did not open every call that can wait, so the shim may have delivered already.
  if (!waited && thread.was_just_handed && thread.handed->report.code == status) {
    if (error_mode_at(at) != error_mode::raise) return {status};
    set_last_error(cudart, cudaSuccess);
    return {status, &thread.handed->raised};
  }

  const seen_call seen(thread);
  if (waited && waited->provisional == status) status = waited->real;
  const bool raises_own = where->flags & detail::result_discarded && !is_never_raised(status) && !is_sticky(status);
  // What is only reported comes first, so that a kernel's failure does not hide it.
  const bool is_left = where->flags & (detail::handled_next | detail::call_releases);
  if (raises_own && is_left) raise_own_error(thread, diagnose_call(cudart, status, where->text), at, true);
  delivery result{status};
  if (waited && thread.has_unfinished_wait) {
    result = deliver(thread, at, thread.latest_wait, status);
    finish_wait(thread, result.status);
    if (!result.raised && result.status != status && !owed_error) {
      owe_error(result.status);
      thread.does_last_error_lapse = true;
    }
  } else if (is_sticky(status)) {
    result = deliver_lost_context(thread, at, status);
  }
  if (raises_own && !is_left && !result.raised)
    result.raised = raise_own_error(thread, diagnose_call(cudart, status, where->text), at, false);
  return result;
}

} // namespace

const culprit_raised* raise_own_error(thread_state& thread, diagnosis found, const check_point& at,
                                      bool is_left_to_program) {
  if (const std::optional<site> where = find_site(at.site)) describe_place(*where, found.report);
  found.report.callers = calls_to(thread, at);
  // Without lines, the first of them could be any of the library's inline functions.
  if (at.is_explicit && !has_own_line(found.report.callers)) found.report.callers.clear();
  found.report.context = thread.labels;
  found.report.python = describe_python_call(current_python_call());
  finish_report(found.report, found.words);
  const outcome& result = *(thread.last_raised = outcome_of(std::move(found.report)));

  const error_mode mode = is_left_to_program ? error_mode::give_code : error_mode_at(at);
  publish(result, printing_for(mode));
  if (mode == error_mode::abort) abort_program();
  if (mode == error_mode::give_code) return nullptr;
  // The exception takes the last error's place.
  if (!at.is_explicit) set_last_error(*at.caller->binary->cudart, cudaSuccess);
  return &result.raised;
}

delivery deliver_lost_context(thread_state& thread, const check_point& at, cudaError_t status) {
  return deliver_first_cause(thread, at, current_context(thread, *at.caller->binary->cudart), status);
}

const culprit_raised* after_launch(const culprit_caller* caller, u64 site) {
  thread_state& thread = this_thread();
  return thread.last_launch.is_fresh ? check_launch(thread, {caller, site}).raised : nullptr;
}

unsigned open_call() {
  thread_state& thread = this_thread();
  thread.last_launch.is_fresh = false;
  return thread.open_calls++;
}

void abandon_call(unsigned depth) {
  thread_state& thread = this_thread();
  if (thread.open_calls <= depth) return;
  thread.open_calls = depth;
  thread.open_wait.reset();
}

const culprit_raised* after_call(const culprit_caller* caller, int* code, u64 site, bool was_opened) {
  const auto status = static_cast<cudaError_t>(*code);
  thread_state& thread = this_thread();
  if (was_opened && thread.open_calls) --thread.open_calls;
  if (thread.last_allocation) state().allocations.name_site(std::exchange(thread.last_allocation, nullptr), site);
  const auto waited = was_opened ? std::exchange(thread.open_wait, std::nullopt) : std::nullopt;
  delivery result{status};
  if (was_opened && thread.last_launch.is_fresh)
    result = check_launch(thread, {caller, site});
  else if (waited || (status != cudaSuccess && status != cudaErrorNotReady)) [[unlikely]]
    result = check_call(thread, {caller, site}, status, waited);
  *code = result.status;
  return result.raised;
}

} // namespace culprit::runtime
