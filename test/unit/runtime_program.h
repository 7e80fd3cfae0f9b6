// Stands in for a CUDA program: it tells a launch history of launches, events and waits, as the engine's handlers do.
#pragma once

#include "runtime/failures/failure_list.h"

#include <deque>
#include <gmock/gmock.h>

namespace culprit::runtime {

inline constexpr context_id first_context = 1, second_context = 2;
inline constexpr thread_id main_thread = 1, second_thread = 2, third_thread = 3;
inline constexpr u64 assert_site = 100;

/// `flags` are detail::kernel_flags.
inline kernel make_kernel(std::unordered_set<u64> reached_sites, u32 flags = 0) {
  return {&assert_site, {}, {flags, 0, std::move(reached_sites)}};
}

inline const kernel checked_kernel = make_kernel({assert_site}, detail::never_waits);
inline const kernel plain_kernel = make_kernel({}, detail::never_waits);
/// It has no site, and may spin until another kernel writes something.
inline const kernel spinning_kernel = make_kernel({});

/// What a launch by program::run() writes when its assert fails. Its grid id is its number.
inline detail::record record_of(const launch& made, u32 flags = 0) {
  detail::record written{};
  written.site = assert_site;
  written.grid_id = made.number;
  written.flags = flags;
  std::ranges::copy(std::array{made.grid.x, 1U, 1U}, written.grid_dim);
  std::ranges::copy(std::array{32U, 1U, 1U}, written.block_dim);
  return written;
}

class program {
public:
  launch_history history;
  std::vector<stamp> stamps;
  failure_list failures{history, [this](context_id, moment) { return stamps; }};

  static stream_name legacy_name(context_id context) { return {nullptr, context}; }

  stream& legacy(context_id context = first_context) {
    const stream_name name = legacy_name(context);
    stream* known = history.find_stream(name);
    return known ? *known : history.add_stream(name, context, stream_kind::legacy, name);
  }

  stream& add_stream(stream_kind kind = stream_kind::non_blocking, context_id context = first_context) {
    return history.add_stream({new_handle()}, context, kind, legacy_name(context));
  }

  /// A launch that cudart has not yet returned from.
  launch& begin_run(const stream& on, const kernel& code = checked_kernel, unsigned blocks = 1,
                    thread_id thread = main_thread) {
    launch& made = launches_.emplace_back(launch{.context = on.context,
                                                 .stream = on.id,
                                                 .thread = thread,
                                                 .is_in_order = true,
                                                 .code = &code,
                                                 .grid = {blocks, 1, 1},
                                                 .block = {32, 1, 1}});
    history.begin_launch(made);
    return made;
  }

  launch run(const stream& on, const kernel& code = checked_kernel, unsigned blocks = 1,
             thread_id thread = main_thread) {
    launch& made = begin_run(on, code, blocks, thread);
    history.end_launch(made, true);
    return made;
  }

  /// Work that is no launch, such as a fill. Returns when its call began.
  moment queue_work(stream& on) {
    const moment begun = history.tick();
    history.add_work(on, begun);
    return begun;
  }

  /// Returns the event, which is a new one if `event` is null.
  const void* record_event(stream& on, const void* event = nullptr) {
    if (!event) event = new_handle();
    history.record_event(event, on, queue_work(on));
    return event;
  }

  void order_after(stream& on, const void* event) {
    queue_work(on);
    history.order_after_event(on, event);
  }

  wait wait_for(const stream& awaited, thread_id thread = main_thread) {
    wait at{.thread = thread, .begun = history.tick(), .context = awaited.context};
    history.cover_stream(awaited, at.begun, at.covered);
    return at;
  }

  wait wait_for_event(const void* key, thread_id thread = main_thread) {
    const recorded_event& event = *history.find_event(key);
    return {.thread = thread, .begun = history.tick(), .context = event.context, .covered = event.after};
  }

  wait wait_for_context(context_id context = first_context, thread_id thread = main_thread) {
    return {.thread = thread, .begun = history.tick(), .context = context, .covers_context = true};
  }

  void succeed(const wait& at) {
    if (at.covers_context) history.settle_context(at.context, at.begun);
    history.settle(at.covered);
    failures.take_in_progress();
  }

  /// Hands in a record, and returns the newest failure.
  std::shared_ptr<failure> fail(const detail::record& written, context_id context = first_context) {
    failures.add_record(context, 0, records_++, written, 0s);
    return failures.open().back();
  }
  std::shared_ptr<failure> fail(const launch& made, u32 flags = 0) {
    return fail(record_of(made, flags), made.context);
  }

  /// The numbers of the launches that may still be running.
  std::vector<moment> unsettled(context_id context = first_context) const {
    std::vector<moment> numbers;
    for (const launch& made : history.unsettled_launches(context)) numbers.push_back(made.number);
    return numbers;
  }

private:
  const void* new_handle() { return &handles_.emplace_back(); }

  std::deque<char> handles_;
  std::deque<launch> launches_;
  u32 records_ = 0;
};

using failure_ptr = std::shared_ptr<failure>;

/// The failure that `at` is told of, or null.
inline failure_ptr tell(program& running, const wait& at) {
  const failure_ptr due = choose_due(running.failures.open(), at, [](const failure&) { return true; });
  if (due) mark_told(*due, at, running.history.tick());
  return due;
}

inline void release(failure& failed) {
  failed.kernel = kernel_state::released;
  failed.held_records.clear();
}

inline observer waiting_in(const wait& at, seconds stalled_for = 0s) {
  return {at.thread, activity::in_wait, stalled_for, &at};
}

} // namespace culprit::runtime
