#include "runtime/process/holds.h"

#include "runtime/process/libraries.h"
#include "runtime/process/publish.h"
#include "runtime/support/options.h"

#include <utility>

namespace culprit::runtime {
namespace {

void send_verdict(failure& failed, context_state& context, detail::verdict answer) {
  for (const u32 number : std::exchange(failed.held_records, {}))
    context.mail.send_verdict(*context.pinned(), number, answer);
  if (failed.gate) mailbox::open_gate(*context.pinned(), std::exchange(failed.gate, 0), answer == detail::verdict_trap);
}

void release(const std::shared_ptr<failure>& found, context_state& context, const hold_rules& rules) {
  const std::shared_ptr<failure> failed =
      found->kernel == kernel_state::held ? state().failures.join_earlier(found) : found;
  if (failed->is_fatal) return static_cast<void>(send_trap(*failed));
  // A launch that was not seen may be a graph's too.
  const bool may_be_replayed = failed->origin.may_be_in_graph || failed->origin.streams.empty();
  send_verdict(*failed, context, may_be_replayed ? detail::verdict_leave_and_forget : detail::verdict_leave);
  if (failed->kernel == kernel_state::held) failed->kernel = kernel_state::released;
  state().hangs.watch(failed, state().history, rules);
}

[[gnu::noinline]] void exchange_mail(context_state& context, pinned_memory& pinned) {
  engine_state& all = state();
  context.mail.send_unsent(pinned);
  while (context.mail.has_record(pinned)) {
    detail::record written;
    const u32 number = context.mail.take_record(pinned, written);
    all.last_failure_at = all.now();
    all.failures.add_record(context.name.id, context.name.device, number, written, *all.last_failure_at);
    context.has_had_failure = all.has_open_failure = all.has_undelivered_failure = true;
    if (all.is_keeper_slow) all.wake_keeper.notify_one();
  }
}

void mark_finished(failure& failed) {
  if (failed.finished_parts == failed.parts.size()) return;
  const std::shared_ptr<context_state> context = state().find_context(failed.context);
  for (; failed.finished_parts < failed.parts.size(); ++failed.finished_parts)
    if (context && context->pinned())
      mailbox::mark_finished(*context->pinned(), failed.parts[failed.finished_parts].record_number);
}

void mark_ended_as_finished() {
  for (const auto& failed : state().failures.open())
    if (failed->has_ended()) mark_finished(*failed);
}

void note_changes() {
  engine_state& all = state();
  all.has_open_failure = !all.failures.open().empty() ||
                         std::ranges::any_of(all.contexts, [](const auto& context) { return !!context->first_cause; });
  all.has_undelivered_failure = !std::ranges::all_of(all.failures.open(), &failure::is_delivered);
  all.history.keeps_settled_order = !all.failures.open().empty() || !all.hangs.is_empty();
}

} // namespace

void collect_records() {
  for (const auto& context : state().contexts) {
    pinned_memory* const pinned = context->pinned();
    if (pinned && (context->mail.has_unsent() || context->mail.has_record(*pinned))) [[unlikely]]
      exchange_mail(*context, *pinned);
  }
}

void settle(const wait& succeeded) {
  engine_state& all = state();
  collect_records();
  if (succeeded.covers_context) all.history.settle_context(succeeded.context, succeeded.begun);
  all.history.settle(succeeded.covered);
  if (!all.has_open_failure.load(std::memory_order_relaxed)) return;
  all.failures.take_in_progress();
  mark_ended_as_finished();
}

void prepare_replay() {
  for (const auto& failed : state().failures.open())
    if (failed->is_delivered() && failed->origin.may_be_in_graph) mark_finished(*failed);
}

hold_rules current_rules(const context_state& context) {
  return {state().now(), context.backend.has_other_ways_to_wait && has_unseen_code(), state().is_process_busy,
          seconds_option(option_id::wait), seconds_option(option_id::hang_timeout)};
}

std::vector<std::shared_ptr<failure>> review_holds() {
  engine_state& all = state();
  const std::vector<observer> observers = all.observers();
  std::vector<std::shared_ptr<failure>> undecided, to_end;
  std::ranges::copy_if(all.failures.open(), std::back_inserter(undecided), [](const auto& failed) {
    return failed->is_context_alive() && (failed->is_blocking() || !failed->is_delivered());
  });
  for (const std::shared_ptr<failure>& failed : undecided) {
    const std::shared_ptr<context_state> context = all.find_context(failed->context);
    if (!context) continue;
    const hold_rules rules = current_rules(*context);
    const hold_decision decision = decide_hold(*failed, observers, rules);
    if (decision.is_awaited) failed->last_check = rules.now;
    if (decision.stalled_thread) failed->claims.push_back({{0, 0, 0, {decision.stalled_thread}}});
    if (decision.next == hold_decision::action::release) release(failed, *context, rules);
    if (decision.next == hold_decision::action::end_context) to_end.push_back(failed);
    if (!failed->is_blocking() && !failed->is_delivered() && !failed->is_handled() && failed->is_context_alive())
      all.hangs.watch_later_work(failed, all.history, rules.now);
    if (failed->kernel == kernel_state::held && !failed->origin.is_certain() && !failed->was_narrowed) {
      all.wants_probe = true;
      all.wake_prober.notify_one();
    }
  }
  all.hangs.drop_ended(all.history);
  mark_ended_as_finished();
  all.failures.drop_finished(observers);
  note_changes();
  return to_end;
}

bool send_trap(failure& failed) {
  const std::shared_ptr<context_state> context = state().find_context(failed.context);
  const bool is_blocking = !failed.held_records.empty() || failed.gate;
  if (failed.kernel != kernel_state::lost) failed.kernel = kernel_state::trapping;
  if (context && is_blocking) send_verdict(failed, *context, detail::verdict_trap);
  return is_blocking;
}

void tell(const std::shared_ptr<failure>& failed, const wait& at) {
  engine_state& all = state();
  const bool was_delivered = failed->is_delivered();
  mark_told(*failed, at, all.history.tick());
  all.failures.take_in_progress();
  const std::shared_ptr<context_state> context = all.find_context(failed->context);
  if (!context || was_delivered || failed->is_handled() || !failed->is_context_alive()) return;
  if (failed->is_blocking()) return release(failed, *context, current_rules(*context));
  all.hangs.watch(failed, all.history, current_rules(*context));
}

void note_context_lost(context_state& context, cudaError_t status) {
  if (context.first_cause) return;
  engine_state& all = state();
  collect_records();
  if (context.ending_for) correct_printed_report(*context.ending_for);
  context.first_cause =
      all.failures.lose_context(context.name.id, context.name.device, status, context.ending_for, all.now());
  all.history.settle_context(context.name.id, all.history.tick());
  note_changes();
}

void forget_context(const context_state& context) {
  engine_state& all = state();
  collect_records();
  // A reset waits for the kernels that are running.
  for (const auto& failed : std::vector(all.failures.open().begin(), all.failures.open().end()))
    if (const auto own = all.find_context(context.name.id);
        own && failed->context == context.name.id && failed->is_blocking())
      release(failed, *own, current_rules(context));
  all.failures.forget_context(context.name.id);
  all.history.forget_context(context.name.id);
  std::erase_if(all.contexts, [&](const auto& other) { return other.get() == &context; });
  all.hangs.drop_ended(all.history);
  note_changes();
}

} // namespace culprit::runtime
