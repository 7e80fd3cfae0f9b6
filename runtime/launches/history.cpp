#include "runtime/launches/history.h"

#include <ranges>
#include <utility>

namespace culprit::runtime {
namespace {

/// A program may destroy streams for ever without a wait that shows their work to have ended.
constexpr size_t destroyed_streams_kept = 1024;
/// The same for events that it destroys out of sight.
constexpr size_t events_kept = 1 << 18;
/// Launches from several threads can be submitted to one stream a little out of the order of their numbers.
constexpr size_t most_overtaking_launches = 64;

bool has_checked_launch(const stream& one) { return one.last_checked > one.settled; }

bool may_wait(const launch& made) {
  const auto kernel_may_wait = [](const launch& one) { return !one.code->has(detail::never_waits); };
  if (!made.graph) return kernel_may_wait(made);
  return made.graph->has_unknown_kernels || std::ranges::any_of(made.graph->kernels, kernel_may_wait);
}

/// A stream that was made out of sight is taken to be in the current context, until a launch on it shows otherwise. If it is a
/// blocking one, it must then be ordered with the legacy stream of its true context.
void join_own_legacy_stream(launch_history& history, stream& moved) {
  if (!moved.legacy || moved.legacy->context == moved.context) [[likely]]
    return;
  if (std::exchange(moved.is_among_busy_blocking, false)) std::erase(moved.legacy->busy_blocking, &moved);
  const stream_name name{moved.legacy->name.handle, moved.context};
  moved.legacy = history.find_stream(name);
  if (!moved.legacy) moved.legacy = &history.add_stream(name, moved.context, stream_kind::legacy, name);
  moved.joined_legacy = 0;
}

} // namespace

stream* launch_history::look_up(const stream_name& name) {
  const auto found = by_name_.find(name);
  return latest_ = found == by_name_.end() ? nullptr : found->second;
}

const stream* launch_history::look_up(stream_id id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : &found->second;
}

stream& launch_history::add_stream(const stream_name& name, context_id context, stream_kind kind,
                                   const stream_name& legacy_name) {
  if (stream* earlier = find_stream(name)) destroy_stream(*earlier);
  const stream_id id = ++last_stream_;
  stream& added = streams_.emplace(id, stream{id, name, context, kind}).first->second;
  by_name_[name] = &added;
  if (kind != stream_kind::blocking) return added;
  added.legacy = find_stream(legacy_name);
  if (!added.legacy) added.legacy = &add_stream(legacy_name, context, stream_kind::legacy, legacy_name);
  return added;
}

void launch_history::destroy_stream(stream& destroyed) {
  tick();
  latest_ = nullptr;
  destroyed.is_destroyed = true;
  by_name_.erase(destroyed.name);
  destroyed_.push_back(destroyed.id);
  forget_destroyed_streams();
}

void launch_history::forget_destroyed_streams() {
  while (!destroyed_.empty()) {
    const stream* oldest = find_stream(destroyed_.front());
    const bool is_needed = oldest && (keeps_settled_order || !oldest->unsettled.empty());
    if (is_needed && destroyed_.size() <= destroyed_streams_kept) return;
    if (oldest) forget_stream(oldest->id);
    destroyed_.pop_front();
  }
}

void launch_history::forget_stream(stream_id id) {
  stream& forgotten = streams_.at(id);
  settle_stream(forgotten, tick());
  if (forgotten.is_among_busy_blocking) {
    // The legacy stream's next work still comes after whatever this stream waited for.
    forgotten.legacy->after.merge(forgotten.after);
    drop_settled_points(forgotten.legacy->after);
    std::erase(forgotten.legacy->busy_blocking, &forgotten);
  }
  if (!forgotten.is_destroyed) by_name_.erase(forgotten.name);
  latest_ = nullptr;
  streams_.erase(id);
}

void launch_history::drop_settled_points(frontier& points) const {
  points.erase_if([&](const frontier::point& one) {
    const stream* earlier = find_stream(one.stream);
    return !earlier || (!keeps_settled_order && one.until <= earlier->settled);
  });
}

/// Work that another thread submitted after `at_most` raced with the call, so it may have come after.
void launch_history::take_in(stream& target, const stream& earlier, moment at_most) {
  target.after.merge(earlier.after, at_most);
  target.after.extend(earlier.id, at_most);
}

void launch_history::order_with_legacy_stream(stream& target, moment begun) {
  if (!target.busy_blocking.empty()) {
    for (const stream* blocking : target.busy_blocking) take_in(target, *blocking, begun);
    std::erase_if(target.busy_blocking,
                  [&](stream* blocking) { return !(blocking->is_among_busy_blocking = blocking->last_work > begun); });
    drop_settled_points(target.after);
  }
  if (!target.legacy) return;
  join_own_legacy_stream(*this, target);
  if (!std::exchange(target.is_among_busy_blocking, true)) target.legacy->busy_blocking.push_back(&target);
  if (target.legacy->last_work <= target.joined_legacy) return;
  take_in(target, *target.legacy, begun);
  drop_settled_points(target.after);
  target.joined_legacy = begun;
}

void launch_history::end_launch(launch& made, bool runs) {
  if (!submitting_.empty() && submitting_.back() == &made) [[likely]]
    submitting_.pop_back();
  else
    std::erase(submitting_, &made);
  stream* target = runs ? find_stream(made.stream) : nullptr;
  if (!target) return;
  add_work(*target, made.number);
  made.submitted = target->last_work;
  if (made.is_checked()) {
    streams_with_checked_launches_ += !has_checked_launch(*target);
    target->last_checked = made.submitted;
  }
  if (may_wait(made)) target->last_that_may_wait = made.submitted;
  if (target->unsettled.size() == launches_kept_per_stream) target->unsettled.pop_until(target->unsettled.begin() + 1);
  target->unsettled.push_back(made);
}

void launch_history::name_site(const launch& made, u64 site) {
  stream* on = find_stream(made.stream);
  if (!on) return;
  for (launch& other : on->unsettled | std::views::reverse) {
    if (other.submitted == made.submitted) other.site = site;
    if (other.submitted <= made.submitted) return;
  }
}

recorded_event& launch_history::record_event(const void* key, stream& on, moment begun) {
  if (events_.size() >= events_kept)
    std::erase_if(events_, [&](const auto& entry) { return entry.second.recorded + events_kept / 2 < now(); });
  recorded_event& event = events_[key];
  event.after = on.after;
  event.after.extend(on.id, begun);
  event.context = on.context;
  on.last_event = event.recorded = tick();
  event.settles = event.is_event = true;
  return event;
}

void launch_history::order_after_event(stream& target, const void* key) {
  const recorded_event* event = find_event(key);
  if (!event) return;
  target.after.merge(event->after);
  drop_settled_points(target.after);
}

const recorded_event* launch_history::find_event(const void* key) const {
  const auto found = events_.find(key);
  return found == events_.end() ? nullptr : &found->second;
}

void launch_history::cover_stream(const stream& awaited, moment begun, frontier& covered) const {
  covered.merge(awaited.after);
  covered.extend(awaited.id, begun);
  // A wait for the legacy stream waits for the blocking streams. A wait for one of those does not wait for the legacy stream.
  for (const stream* blocking : awaited.busy_blocking) cover_stream(*blocking, begun, covered);
}

void launch_history::settle_stream(stream& ended, moment until) {
  const bool had_checked_launch = has_checked_launch(ended);
  ended.settled = std::max(ended.settled, until);
  if (until >= ended.last_work) ended.waits_run_out = 0;
  streams_with_checked_launches_ -= had_checked_launch && !has_checked_launch(ended);
  ended.unsettled.pop_until(std::ranges::upper_bound(ended.unsettled, until, {}, &launch::submitted));
}

void launch_history::settle(const frontier& ended) {
  for (const frontier::point& one : ended.points())
    if (stream* on = find_stream(one.stream)) settle_stream(*on, one.until);
  forget_destroyed_streams();
}

void launch_history::settle_context(context_id context, moment begun) {
  for (auto& [id, one] : streams_)
    if (one.context == context) settle_stream(one, begun);
  forget_destroyed_streams();
}

void launch_history::forget_context(context_id context) {
  for (auto& [id, one] : streams_) join_own_legacy_stream(*this, one);
  std::vector<stream_id> forgotten;
  // The legacy stream goes last, since the others point to it.
  for (const auto& [id, one] : streams_)
    if (one.context == context) forgotten.insert(one.legacy ? forgotten.begin() : forgotten.end(), id);
  for (const stream_id id : forgotten) forget_stream(id);
  std::erase_if(events_, [&](const auto& entry) { return entry.second.context == context; });
}

bool launch_history::has_ended(stream_id on, moment last) const {
  const auto is_among = [&](const launch& made) { return made.stream == on && made.number <= last; };
  const stream* found = find_stream(on);
  return !found || (std::ranges::none_of(submitting_, [&](const launch* made) { return is_among(*made); }) &&
                    std::ranges::none_of(found->unsettled | std::views::take(most_overtaking_launches), is_among));
}

std::vector<launch> launch_history::unsettled_launches(context_id context) const {
  std::vector<launch> all;
  for (const auto& [id, one] : streams_)
    if (one.context == context) all.insert(all.end(), one.unsettled.begin(), one.unsettled.end());
  for (const launch* made : submitting_)
    if (made->context == context) all.push_back(*made);
  if (!std::ranges::is_sorted(all, {}, &launch::number)) std::ranges::sort(all, {}, &launch::number);
  return all;
}

} // namespace culprit::runtime
