// The launches that may still be running, and the order that streams and events put them in. It is plain data: it calls no
// CUDA function and takes no lock.
//
// A launch is *settled*, and forgotten, once a wait that came after it in that order has succeeded.
#pragma once

#include "runtime/launches/launch_queue.h"

#include <atomic>
#include <deque>
#include <map>
#include <unordered_map>
#include <utility>

namespace culprit::runtime {

/// A stream keeps its newest launches only. A GPU's queue holds far fewer, so the older ones have ended.
inline constexpr size_t launches_kept_per_stream = 8192;

enum class stream_kind : std::uint8_t {
  /// Its work waits for the earlier work of every blocking stream of its context, and their later work waits for it.
  legacy,
  blocking,
  non_blocking
};

/// How a call names a stream. A default stream has one handle everywhere, so it needs its context, and perhaps its thread.
struct stream_name {
  const void* handle = nullptr;
  context_id context = 0;
  thread_id thread = 0;

  auto operator<=>(const stream_name&) const = default;
};

struct stream {
  stream_id id;
  stream_name name;
  context_id context;
  stream_kind kind;
  /// Its handle no longer names it, but its work may go on.
  bool is_destroyed = false;
  /// The work of other streams that its next work comes after.
  frontier after = {};
  /// When work was last put on it, and up to when its work is known to have ended.
  moment last_work = 0, settled = 0;
  /// When it last got a launch that can write a record, and one that might wait for another kernel.
  moment last_checked = 0, last_that_may_wait = 0;
  /// When an event was last recorded on it.
  moment last_event = 0;
  /// How many checks in a row have given up waiting for it.
  unsigned waits_run_out = 0;
  launch_queue unsettled = {};
  /// The stream that it is ordered with in the legacy way, if any, and when it last took in that stream's work.
  stream* legacy = nullptr;
  moment joined_legacy = 0;
  /// Of the legacy stream: the blocking streams that have got work since it last did.
  std::vector<stream*> busy_blocking = {};
  bool is_among_busy_blocking = false;
};

struct recorded_event {
  frontier after;
  context_id context = 0;
  moment recorded = 0;
  /// False for an event in the middle of a graph: a wait for it does not show that all of `after` has ended.
  bool settles = true;
  /// False where its key is not an event, so that cudart cannot be asked about it.
  bool is_event = true;
};

class launch_history {
public:
  moment tick() {
    const moment next = now() + 1;
    clock_.store(next, std::memory_order_relaxed);
    return next;
  }
  /// Any thread may ask this at any time. The rest is for one thread at a time.
  moment now() const { return clock_.load(std::memory_order_relaxed); }

  stream* find_stream(const stream_name& name) { return latest_ && latest_->name == name ? latest_ : look_up(name); }
  const stream* find_stream(stream_id id) const { return latest_ && latest_->id == id ? latest_ : look_up(id); }
  stream* find_stream(stream_id id) { return const_cast<stream*>(std::as_const(*this).find_stream(id)); }
  /// Takes the place of any stream of that name. For a blocking stream, `legacy_name` names its context's legacy stream.
  stream& add_stream(const stream_name& name, context_id context, stream_kind kind, const stream_name& legacy_name);
  void destroy_stream(stream& destroyed);
  const std::map<stream_id, stream>& streams() const { return streams_; }

  /// Notes work that a call which began at `begun` has put on `target`.
  void add_work(stream& target, moment begun) {
    target.last_work = tick();
    if (target.legacy || !target.busy_blocking.empty()) order_with_legacy_stream(target, begun);
  }
  /// Numbers a launch, before cudart has it: its kernel may fail before the call returns. `made` must stay where
  /// it is until end_launch().
  void begin_launch(launch& made) {
    made.number = tick();
    submitting_.push_back(&made);
  }
  /// `runs` is false for a launch that was refused or captured.
  void end_launch(launch& made, bool runs);
  void name_site(const launch& made, u64 site);

  /// The key is an event, or whatever else later work can be ordered after.
  recorded_event& record_event(const void* key, stream& on, moment begun);
  void order_after_event(stream& target, const void* key);
  void forget_event(const void* key) { events_.erase(key); }
  const recorded_event* find_event(const void* key) const;
  const std::unordered_map<const void*, recorded_event>& events() const { return events_; }

  /// Adds to `covered` what a wait for `awaited`, which begins at `begun`, cannot return before.
  void cover_stream(const stream& awaited, moment begun, frontier& covered) const;

  void settle(const frontier& ended);
  void settle_context(context_id context, moment begun);
  /// Forgets the streams, launches and events of a context that has been destroyed or reset.
  void forget_context(context_id context);

  /// Whether every launch on `on` up to the one numbered `last` is settled.
  bool has_ended(stream_id on, moment last) const;
  /// Oldest first. It includes those that cudart is still taking.
  std::vector<launch> unsettled_launches(context_id context) const;
  /// Whether any launch that can write a record is unsettled.
  bool has_checked_launches() const { return streams_with_checked_launches_ > 0; }

  /// While this is set, the order of settled work is kept too: a wait must still be able to cover a launch that has ended.
  bool keeps_settled_order = false;

private:
  stream* look_up(const stream_name& name);
  const stream* look_up(stream_id id) const;
  void order_with_legacy_stream(stream& target, moment begun);
  void settle_stream(stream& ended, moment until);
  void take_in(stream& target, const stream& earlier, moment at_most);
  void drop_settled_points(frontier& points) const;
  void forget_destroyed_streams();
  void forget_stream(stream_id id);

  std::atomic<moment> clock_ = 0;
  stream_id last_stream_ = 0;
  std::map<stream_id, stream> streams_;
  std::map<stream_name, stream*> by_name_;
  /// The one that was last found by its name, or null. Most calls are for the same stream as the one before.
  stream* latest_ = nullptr;
  std::deque<stream_id> destroyed_;
  std::unordered_map<const void*, recorded_event> events_;
  std::vector<const launch*> submitting_;
  size_t streams_with_checked_launches_ = 0;
};

} // namespace culprit::runtime
