#include "runtime/failures/hangs.h"

namespace culprit::runtime {
namespace {

using reason = watched_work::reason;

/// With several launches in a stream's queue, the host cannot tell which of them is the one that still runs.
constexpr double patience_with_a_queue = 6;

bool has_ended(const watched_work& work, const launch_history& history) {
  const stream* on = history.find_stream(work.stream);
  return !on ||
         (work.why == reason::failed_kernel ? history.has_ended(work.stream, work.until) : on->settled >= work.until);
}

bool has_queue(const watched_work& work, const stream& on) {
  if (work.why == reason::unseen) return on.last_work > work.until;
  if (work.why == reason::may_wait || on.unsettled.empty()) return on.unsettled.size() > 1;
  const auto own = std::ranges::find(work.cause->claims, work.stream, &claim::stream);
  return own != work.cause->claims.end() && on.unsettled.back().number > own->first;
}

bool is_stalled_on(const observer& one, const stream& on, seconds timeout) {
  if ((one.doing != activity::in_wait && one.doing != activity::polling) || !one.latest || one.stalled_for < timeout)
    return false;
  return (one.latest->covers_context && one.latest->context == on.context) ||
         one.latest->covered.until(on.id) > on.settled;
}

} // namespace

void hang_watch::add(watched_work work) {
  std::vector<watched_work>& on_stream = watched_[work.stream];
  // A kernel that has failed has started, so the work before it has ended. That work must not keep it from being looked at.
  if (work.why == reason::failed_kernel && work.cause->claims.size() == 1)
    std::erase_if(on_stream, [&](const watched_work& earlier) {
      return earlier.why != reason::failed_kernel && earlier.until < work.cause->claims.front().first;
    });
  if (on_stream.size() == 2) on_stream.pop_back();
  on_stream.push_back(std::move(work));
}

void hang_watch::watch(const std::shared_ptr<failure>& cause, const launch_history& history, const hold_rules& rules) {
  for (const auto& [id, one] : history.streams()) {
    if (one.context != cause->context) continue;
    const auto own = std::ranges::find(cause->claims, id, &claim::stream);
    if (own != cause->claims.end() && !history.has_ended(id, own->last))
      add({reason::failed_kernel, cause, id, own->last, rules.now});
    else if (one.last_that_may_wait > one.settled)
      add({reason::may_wait, cause, id, one.last_that_may_wait, rules.now});
    else if (rules.has_unseen_code && one.unsettled.empty() && !one.is_destroyed && !one.name.thread)
      add({reason::unseen, cause, id, history.now(), rules.now});
  }
}

void hang_watch::watch_later_work(const std::shared_ptr<failure>& cause, const launch_history& history,
                                  running_time now) {
  for (const auto& [id, one] : history.streams()) {
    if (one.context != cause->context || one.last_that_may_wait <= one.settled) continue;
    const auto watched = watched_.find(id);
    const moment until = watched == watched_.end() ? 0 : watched->second.back().until;
    if (one.last_that_may_wait > until && !one.unsettled.empty() && one.unsettled.back().number > until)
      add({reason::may_wait, cause, id, one.last_that_may_wait, now});
  }
}

void hang_watch::drop_ended(const launch_history& history) {
  for (auto& [id, on_stream] : watched_)
    std::erase_if(on_stream, [&](const watched_work& work) { return has_ended(work, history); });
  std::erase_if(watched_, [](const auto& entry) { return entry.second.empty(); });
}

void hang_watch::stop_watching(const failure& cause) {
  for (auto& [id, on_stream] : watched_)
    std::erase_if(on_stream, [&](const watched_work& work) { return work.cause.get() == &cause; });
  std::erase_if(watched_, [](const auto& entry) { return entry.second.empty(); });
}

std::optional<watched_work> hang_watch::find_stuck(const launch_history& history, std::span<const stream_id> busy,
                                                   std::span<const observer> observers, const hold_rules& rules) const {
  if (rules.hang_timeout == 0s) return std::nullopt;
  for (const auto& [id, on_stream] : watched_) {
    const watched_work& work = on_stream.front();
    const stream* on = history.find_stream(id);
    if (has_ended(work, history) || !work.cause->is_context_alive()) continue;
    if (rules.now - work.since < rules.hang_timeout * (has_queue(work, *on) ? patience_with_a_queue : 1)) continue;
    const bool is_busy = std::ranges::count(busy, id) > 0, can_be_asked = !on->is_destroyed && !on->name.thread;
    // A kernel that is meant to run for ever harms nobody until somebody waits for it.
    const bool needs_no_waiter =
        work.why == reason::failed_kernel || (work.why == reason::may_wait && rules.has_unseen_code);
    const bool has_waiter = std::ranges::any_of(
        observers, [&](const observer& one) { return is_stalled_on(one, *on, rules.hang_timeout); });
    if (can_be_asked ? is_busy && (needs_no_waiter || has_waiter) : has_waiter) return work;
  }
  return std::nullopt;
}

} // namespace culprit::runtime
