#include "runtime/failures/delivery.h"

#include <cmath>

namespace culprit::runtime {
namespace {

using action = hold_decision::action;

/// How long a held kernel waits for the streams and events to be asked how far they are. The driver may keep that from happening.
constexpr seconds time_to_narrow = 100ms;
/// How long a call that does not cover a held kernel may take before the hold counts as what stalls it. The driver makes calls
/// wait for running kernels when it loads a module, or when a queue is full. With unseen code a release is a risk, so it comes later.
constexpr seconds stall_limit = 5ms, stall_limit_with_unseen_code = 256ms, wait_stall_limit_with_unseen_code = 1500ms;

bool contains(const std::vector<thread_id>& threads, thread_id thread) {
  return std::ranges::count(threads, thread) > 0;
}

bool covers_whole(const wait& at, const failure& failed) {
  return (at.covers_context && at.context == failed.context) || (at.covered_devices >> failed.device % 64 & 1);
}

bool covers_claim(const wait& at, const failure& failed, const claim& owed) {
  if (owed.stream)
    return covers_whole(at, failed) ? owed.first <= at.begun : owed.first <= at.covered.until(owed.stream);
  if (!owed.launchers.empty()) return contains(owed.launchers, at.on_behalf_of ? at.on_behalf_of : at.thread);
  // A wait that returns while the kernel is held did not cover it. After that nothing can be ruled out.
  return covers_whole(at, failed) || (failed.kernel != kernel_state::held && at.kind != wait_kind::launch);
}

/// Whether holding on may yet show which launch it was, in a way that matters to `at`, which may be null.
bool may_learn_more(const failure& failed, const wait* at, const hold_rules& rules) {
  if (failed.kernel != kernel_state::held || failed.origin.is_certain() || failed.origin.streams.empty()) return false;
  const seconds held_for = rules.now - failed.blocking_since;
  if (!failed.was_narrowed) return held_for < time_to_narrow;
  if (failed.claims.size() == 1 || failed.is_fatal || held_for >= rules.wait_limit / 2) return false;
  // The streams that did not fail will run dry, which this one cannot.
  return !at || !std::ranges::all_of(failed.claims, [&](const claim& owed) {
    return covers_claim(*at, failed, owed) && owed.launchers == failed.claims.front().launchers;
  });
}

hold_decision release_if_stalling(const failure& failed, std::span<const observer> observers, const hold_rules& rules) {
  for (const observer& one : observers) {
    if (one.doing == activity::outside) continue;
    const seconds stalled_for = std::min(one.stalled_for, rules.now - failed.blocking_since);
    if (!rules.has_unseen_code && stalled_for >= stall_limit) return {action::release};
    const seconds call_limit = std::max(stall_limit, stall_limit_with_unseen_code / std::exp2(failed.gates_placed));
    if (one.doing == activity::in_call && stalled_for >= call_limit) return {action::release};
    // It may be ordered behind the kernel in a way that was not seen. While the launching thread is here, it is in no unseen wait.
    const bool may_be_behind = one.doing == activity::in_wait && one.latest && one.latest->kind == wait_kind::wait &&
                               (failed.origin.streams.empty() || is_launcher(failed, one.thread));
    if (may_be_behind && stalled_for >= wait_stall_limit_with_unseen_code) return {action::release, true, one.thread};
  }
  return {};
}

} // namespace

bool covers(const wait& at, const failure& failed) {
  return std::ranges::any_of(failed.claims, [&](const claim& owed) { return covers_claim(at, failed, owed); });
}

bool is_due(const failure& failed, const wait& at) {
  if (failed.is_handled()) return failed.has_ended() && !failed.is_delivered();
  if (failed.kernel == kernel_state::lost && at.context == failed.context) return !failed.is_delivered();
  const bool was_thread_told = at.thread != driver_thread && contains(failed.told_threads, at.thread);
  const bool stands_for_untold_thread = at.on_behalf_of && !contains(failed.told_threads, at.on_behalf_of) &&
                                        !contains(failed.told_on_behalf_of, at.on_behalf_of);
  return std::ranges::any_of(failed.claims, [&](const claim& owed) {
    if (!covers_claim(at, failed, owed)) return false;
    if (!owed.told_at || (stands_for_untold_thread && contains(owed.launchers, at.on_behalf_of))) return true;
    // A launch is no such wait: a thread that only ever launches, and leaves the waiting to others, must not be told twice.
    const bool is_launchers_wait = at.kind == wait_kind::wait && contains(owed.launchers, at.thread);
    return !was_thread_told && (at.begun < owed.told_at || is_launchers_wait);
  });
}

void mark_told(failure& failed, const wait& at, moment now) {
  for (claim& owed : failed.claims) {
    const bool is_met = !owed.stream || failed.kernel == kernel_state::lost || covers_claim(at, failed, owed);
    if (is_met && !owed.told_at) owed.told_at = now;
  }
  if (!contains(failed.told_threads, at.thread)) failed.told_threads.push_back(at.thread);
  if (!at.on_behalf_of || contains(failed.told_on_behalf_of, at.on_behalf_of)) return;
  failed.told_on_behalf_of.push_back(at.on_behalf_of);
  add_launcher(failed, at, at.on_behalf_of);
}

bool is_launcher(const failure& failed, thread_id thread) {
  return std::ranges::any_of(failed.claims, [&](const claim& owed) { return contains(owed.launchers, thread); });
}

void add_launcher(failure& failed, const wait& covering, thread_id thread) {
  for (claim& owed : failed.claims)
    if (owed.stream && covers_claim(covering, failed, owed) && !contains(owed.launchers, thread))
      owed.launchers.push_back(thread);
}

bool may_become_due(const failure& failed, std::span<const observer> observers) {
  if (!failed.is_delivered()) return true;
  if (failed.is_handled() || failed.kernel == kernel_state::lost) return false;
  return std::ranges::any_of(failed.claims, [&](const claim& owed) {
    return !owed.told_at || std::ranges::any_of(observers, [&](const observer& one) {
      if (one.thread != driver_thread && contains(failed.told_threads, one.thread)) return false;
      return contains(owed.launchers, one.thread) || (one.latest && one.latest->begun < owed.told_at);
    });
  });
}

hold_decision decide_hold(const failure& failed, std::span<const observer> observers, const hold_rules& rules) {
  if (failed.is_handled() || !failed.is_context_alive()) return {};
  const action let_go = failed.is_blocking() ? action::release : action::keep;
  bool is_awaited = false;
  for (const observer& one : observers) {
    if (one.doing != activity::in_wait || !one.latest || !covers(*one.latest, failed)) continue;
    if (!may_learn_more(failed, one.latest, rules)) return {let_go, true};
    is_awaited = true;
  }
  if (is_awaited || may_learn_more(failed, nullptr, rules)) return {action::keep, is_awaited};
  // The wait that a trap ends may be an unseen one, whose caller may exit at once. So there the report comes first.
  if (failed.is_fatal) return {rules.has_unseen_code ? action::end_context : action::release};
  if (failed.is_delivered()) return {let_go};

  if (failed.is_blocking())
    if (const hold_decision stall = release_if_stalling(failed, observers, rules); stall.next != action::keep)
      return stall;
  const seconds unchecked_for = rules.now - failed.last_check;
  if (rules.has_unseen_code) return {unchecked_for >= time_for_a_check ? action::end_context : action::keep};
  // Code that finds the driver's functions by their names can go unnoticed. Its wait would spin for ever.
  const bool may_be_spinning = failed.is_blocking() && rules.is_process_busy && rules.hang_timeout > 0s &&
                               unchecked_for >= std::max(rules.hang_timeout, time_for_a_check);
  return {may_be_spinning ? action::end_context : action::keep};
}

} // namespace culprit::runtime
