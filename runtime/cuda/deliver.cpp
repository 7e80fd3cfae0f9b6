#include "runtime/cuda/deliver.h"

#include "runtime/core/call_stack.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace culprit::runtime {
namespace {

using namespace std::chrono_literals;
using kind = check_point::kind;
using table_lock = std::unique_lock<std::mutex>;

/// How long a wait holds a failure back: for its kernel to end, for its own thread to check, and for a trap to take effect.
constexpr auto grace_to_end = 50ms, grace_for_owner = 200ms, grace_to_die = 5000ms;

error_mode mode_at(const check_point& at) {
  const std::optional<site> where = at.site ? find_site(at.site) : std::nullopt;
  const bool lacks_exceptions = where ? where->lacks_exceptions : program_lacks_exceptions();
  const error_mode asked = options().on_error;
  if (asked == error_mode::abort || (lacks_exceptions && asked != error_mode::give_code)) return error_mode::abort;
  if (lacks_exceptions || std::uncaught_exceptions() > 0) return error_mode::give_code;
  if (at.is_explicit) return error_mode::raise;
  const bool may_throw = where && !(where->flags & detail::cannot_throw) && at.is != kind::last_error;
  return may_throw && asked != error_mode::give_code ? error_mode::raise : error_mode::give_code;
}

bool result_is_read(const check_point& at) {
  if (at.is_explicit) return false;
  const std::optional<site> where = at.site ? find_site(at.site) : std::nullopt;
  if (!where) return at.is != kind::launch;
  return (where->kind == detail::call_site || where->kind == detail::launch_call_site) &&
         !(where->flags & (detail::result_discarded | detail::result_voided));
}

void print_first_line(const failure_report& report) {
  if (options().log >= log_level::errors) log(log_level::errors, report.message.substr(0, report.message.find('\n')));
}

[[noreturn]] void abort_with(const failure_report& report, bool is_printed) {
  if (!is_printed || options().log == log_level::silent) log(log_level::silent, report.message);
  std::fflush(nullptr);
  std::abort();
}

[[noreturn]] void throw_outcome(const outcome& result) {
  if (result.constant_type) throw_standard(result.constant_type, result.constant_text);
  if (result.thrown_type) {
    alignas(256) unsigned char value[detail::payload_bytes];
    std::ranges::copy(result.thrown_bytes, value);
    result.thrown_type->rethrow(value);
  }
  throw_report(result.report);
}

void pause(table_lock& lock) {
  lock.unlock();
  std::this_thread::sleep_for(50us);
  lock.lock();
  collect();
  advance();
}

enum class turn : std::uint8_t { not_here, not_yet, now };

turn turn_of(const failure& failed, const check_point& at, steady::duration waited) {
  const thread_state& thread = this_thread();
  if (failed.is_delivered || (at.is == kind::last_error && !failed.is_printed)) return turn::not_here;
  if (failed.is_handled()) return failed.has_ended ? turn::now : turn::not_here;
  const bool is_dead = failed.context_code != cudaSuccess, is_here = failed.device == current_device();
  const auto launched_by = [&](const launch& made) { return made.thread == thread.id; };
  const bool is_own = failed.owner == thread.id;
  if (!is_own && !is_dead) {
    const wait_scope& scope = thread.last_wait;
    const auto on_stream = [&](const launch& made) { return made.stream_key == scope.stream_key; };
    const thread_activity owner = activity_of(failed.owner);
    if (owner == thread_activity::waiting || !is_here) return turn::not_here;
    // Among several threads' launches of one kernel, it goes to the first that waits for its own.
    const bool may_be_own = std::ranges::any_of(failed.in_flight, launched_by);
    const bool is_abandoned = failed.owner ? owner == thread_activity::gone : failed.in_flight.empty() || may_be_own;
    const bool is_covered = at.is == kind::wait && (scope.covers != wait_scope::extent::stream ||
                                                    std::ranges::any_of(failed.in_flight, on_stream));
    if (!is_abandoned && !is_covered) return turn::not_here;
    if (owner == thread_activity::may_check_soon && steady::now() - failed.found_at < grace_for_owner)
      return turn::not_yet;
  }
  if (!is_own && !is_here) return turn::not_here;
  if (failed.has_ended) return turn::now;
  if (failed.is_fatal) return waited < grace_to_die ? turn::not_yet : turn::now;
  if (at.is != kind::wait) return turn::not_here;
  return waited < grace_to_end && !failed.is_printed ? turn::not_yet : turn::now;
}

/// The oldest failure that is due here, or null.
std::shared_ptr<failure> next_due(table_lock& lock, const check_point& at, bool skip_published) {
  for (const auto start = steady::now();; pause(lock)) {
    std::shared_ptr<failure> delayed;
    for (const auto& failed : failures().open) {
      if (skip_published && failed->is_written) continue;
      const turn due = turn_of(*failed, at, steady::now() - start);
      if (due == turn::now) return failed;
      if (due == turn::not_yet && (delayed = failed)) break;
    }
    if (!delayed) return nullptr;
    if (delayed->is_fatal) probe_context(delayed->device);
  }
}

void ensure_result(failure& failed, const check_point& at) {
  if (failed.result && failed.is_written) return;
  count_so_far(failed);
  failed.result =
      describe(failed, this_thread().last_launch.made.number, at.is == kind::launch ? at.return_address : nullptr);
}

/// A native assert or trap that only code which was not rewritten has met behaves as it would without culprit.
bool stays_native(const failure& failed, const check_point& at) {
  return !failed.record && !at.site && !at.is_explicit &&
         (failed.context_code == cudaErrorAssert || failed.context_code == cudaErrorLaunchFailure);
}

/// Throws or aborts, if that is the mode. Otherwise it publishes.
void raise(table_lock& lock, failure& failed, const check_point& at, error_mode mode) {
  ensure_result(failed, at);
  const std::shared_ptr<const outcome> result = failed.result;
  this_thread().extras->last_report = result->report;
  if (mode == error_mode::give_code || failed.is_handled()) return publish(failed, true);
  const bool was_printed = std::exchange(failed.is_printed, true);
  publish(failed, true);
  if (mode == error_mode::abort) abort_with(*result->report, was_printed);
  if (!was_printed) print_first_line(*result->report);
  failed.is_delivered = true;
  advance();
  lock.unlock();
  throw_outcome(*result);
}

} // namespace

void publish(failure& failed, bool is_final) {
  if (!failed.result) failed.result = describe(failed);
  if (!std::exchange(failed.is_printed, true)) log(log_level::errors, failed.result->report->message);
  if (is_final && !std::exchange(failed.is_written, true)) write_report(*failed.result->report);
}

cudaError_t deliver(const check_point& at, cudaError_t status) {
  const error_mode mode = mode_at(at);
  // A call's own error must not be hidden behind a kernel's.
  const bool hands_code =
      result_is_read(at) && (status == cudaSuccess || status == cudaErrorNotReady || is_sticky(status));
  const bool only_publishes = mode == error_mode::give_code && !hands_code;
  const int ordinal = current_device();
  table_lock lock(devices().mutex);
  if (is_sticky(status)) note_context_lost(ordinal, status);
  collect();
  advance();

  while (const std::shared_ptr<failure> failed = next_due(lock, at, only_publishes)) {
    if (stays_native(*failed, at)) {
      failed->is_delivered = true;
      continue;
    }
    raise(lock, *failed, at, mode);
    failed->is_delivered = failed->is_handled() || hands_code;
    if (failed->is_handled() || !hands_code) continue;
    this_thread().extras->handed = failed->result;
    advance();
    return static_cast<cudaError_t>(failed->result->report->code);
  }
  advance();

  const std::shared_ptr<failure> cause = failures().first_cause[ordinal];
  if (!cause || stays_native(*cause, at)) return status;
  if (at.is == kind::last_error && !is_sticky(status)) return status;
  raise(lock, *cause, at, mode);
  this_thread().extras->handed = cause->result;
  cause->is_delivered = cause->is_delivered || hands_code;
  return static_cast<cudaError_t>(cause->result->report->code);
}

void raise_own_error(diagnosis found, const check_point& at, bool is_left_to_program) {
  if (const std::optional<site> where = find_site(at.site)) {
    found.report.file = where->file;
    found.report.line = where->line;
    found.report.function = where->function;
  }
  if (at.return_address) found.report.callers = host_callers(at.return_address);
  found.report.context = this_thread().extras->labels;
  finish_report(found.report, found.words);
  const auto report = std::make_shared<const failure_report>(std::move(found.report));
  this_thread().extras->last_report = report;
  write_report(*report);

  const error_mode mode = is_left_to_program ? error_mode::give_code : mode_at(at);
  if (mode == error_mode::give_code) return log(log_level::errors, report->message);
  if (mode == error_mode::abort) abort_with(*report, false);
  print_first_line(*report);
  if (!at.is_explicit) consume_last_error();
  throw_report(report);
}

void rethrow_handed(cudaError_t status) {
  const std::shared_ptr<const outcome> handed = std::exchange(this_thread().extras->handed, nullptr);
  if (handed && handed->report->code == status && mode_at({kind::wait, 0, true}) == error_mode::raise)
    throw_outcome(*handed);
}

void finish_wait(const wait_scope& scope, cudaError_t status) {
  this_thread().last_wait = scope;
  if (is_sticky(status) || needs_attention()) [[unlikely]] {
    const int ordinal = current_device();
    const std::lock_guard lock(devices().mutex);
    if (is_sticky(status)) note_context_lost(ordinal, status);
    collect();
  }
  if (status != cudaSuccess || scope.epoch == 0) return;
  if (scope.covers == wait_scope::extent::device)
    settle_device(current_device(), scope.epoch);
  else
    settle_stream(scope.stream_key, scope.epoch);
}

} // namespace culprit::runtime

/// For <culprit/opencl.h>, which throws for itself.
extern "C" void culprit_v1_note_failure(const culprit::failure_report* report) {
  using namespace culprit::runtime;
  this_thread().extras->last_report = std::make_shared<const culprit::failure_report>(*report);
  write_report(*report);
  print_first_line(*report);
}
