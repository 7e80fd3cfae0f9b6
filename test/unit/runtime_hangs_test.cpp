// Which work counts as stuck after a failure. hang_timeout is 10 s, and the watch begins at the time 0.
#include "runtime/failures/hangs.h"
#include "test/unit/runtime_program.h"

namespace culprit::runtime {
namespace {

using reason = watched_work::reason;

struct hanging : testing::Test, program {
  stream &one = add_stream(), &other = add_stream();
  const std::shared_ptr<failure> failed = fail(run(one));
  hang_watch hangs;
  hold_rules rules;

  void watch() {
    failed->kernel = kernel_state::released;
    hangs.watch(failed, history, rules);
  }

  /// Leaves only the other streams to be watched.
  void watch_and_end_failed_kernel() {
    watch();
    succeed(wait_for(one));
    hangs.drop_ended(history);
  }

  std::optional<reason> stuck(seconds now, const std::vector<stream_id>& busy,
                              const std::vector<observer>& observers = {}) {
    rules.now = now;
    const std::optional<watched_work> found = hangs.find_stuck(history, busy, observers, rules);
    return found ? std::optional(found->why) : std::nullopt;
  }
};

observer stalled_in(const wait& at, seconds stalled_for = 10s, activity doing = activity::in_wait) {
  return {at.thread, doing, stalled_for, &at};
}

TEST_F(hanging, a_failed_kernel_is_stuck_if_its_stream_is_still_busy_at_the_timeout) {
  watch();
  EXPECT_EQ(stuck(9.9s, {one.id}), std::nullopt);
  EXPECT_EQ(stuck(10s, {one.id}), reason::failed_kernel);
  EXPECT_EQ(stuck(10s, {other.id}), std::nullopt);
}

TEST_F(hanging, a_timeout_of_zero_is_never) {
  watch();
  rules.hang_timeout = 0s;
  EXPECT_EQ(stuck(1000s, {one.id}), std::nullopt);
}

TEST_F(hanging, a_stream_with_a_queue_gets_six_times_as_long) {
  watch();
  run(one, plain_kernel);
  EXPECT_EQ(stuck(59s, {one.id}), std::nullopt);
  EXPECT_EQ(stuck(60s, {one.id}), reason::failed_kernel);
}

TEST_F(hanging, work_that_has_ended_is_dropped) {
  watch();
  hangs.drop_ended(history);
  EXPECT_TRUE(hangs.is_watched(one.id));
  succeed(wait_for(one));
  EXPECT_EQ(stuck(10s, {one.id}), std::nullopt);
  hangs.drop_ended(history);
  EXPECT_TRUE(hangs.is_empty());
}

TEST_F(hanging, a_context_is_ended_only_once) {
  watch();
  failed->kernel = kernel_state::trapping;
  EXPECT_EQ(stuck(10s, {one.id}), std::nullopt);
}

TEST_F(hanging, only_work_that_may_wait_for_the_failed_thread_is_watched) {
  run(other, plain_kernel);
  run(legacy(second_context), spinning_kernel);
  watch_and_end_failed_kernel();
  EXPECT_TRUE(hangs.is_empty());
}

TEST_F(hanging, work_that_is_submitted_later_does_not_prolong_the_watch) {
  run(other, spinning_kernel);
  const void* event = record_event(other);
  watch_and_end_failed_kernel();
  EXPECT_TRUE(hangs.is_watched(other.id));
  run(other, spinning_kernel);
  succeed(wait_for_event(event));
  hangs.drop_ended(history);
  EXPECT_TRUE(hangs.is_empty());
}

TEST_F(hanging, work_that_is_submitted_before_anyone_is_told_is_watched_from_then_on) {
  watch_and_end_failed_kernel();
  run(other, spinning_kernel);
  for (const seconds now : {5s, 6s}) hangs.watch_later_work(failed, history, now);
  const wait at = wait_for(other);
  EXPECT_EQ(stuck(14s, {other.id}, {stalled_in(at)}), std::nullopt);
  EXPECT_EQ(stuck(15s, {other.id}, {stalled_in(at)}), reason::may_wait);
}

TEST_F(hanging, another_kernel_is_stuck_only_when_a_thread_has_long_waited_for_it) {
  run(other, spinning_kernel);
  watch_and_end_failed_kernel();
  const wait for_it = wait_for(other), beside = wait_for(one), for_all = wait_for_context();
  EXPECT_EQ(stuck(20s, {other.id}), std::nullopt);
  EXPECT_EQ(stuck(20s, {other.id}, {stalled_in(beside)}), std::nullopt);
  EXPECT_EQ(stuck(20s, {other.id}, {stalled_in(for_it, 9s)}), std::nullopt);
  EXPECT_EQ(stuck(20s, {other.id}, {stalled_in(for_it, 10s, activity::outside)}), std::nullopt);
  EXPECT_EQ(stuck(20s, {other.id}, {stalled_in(for_it)}), reason::may_wait);
  EXPECT_EQ(stuck(20s, {other.id}, {stalled_in(for_it, 10s, activity::polling)}), reason::may_wait);
  EXPECT_EQ(stuck(20s, {other.id}, {stalled_in(for_all)}), reason::may_wait);
}

TEST_F(hanging, with_unseen_code_the_waiting_thread_need_not_be_seen) {
  rules.has_unseen_code = true;
  run(other, spinning_kernel);
  watch_and_end_failed_kernel();
  EXPECT_EQ(stuck(10s, {other.id}), reason::may_wait);
}

TEST_F(hanging, with_unseen_code_a_stream_without_launches_may_be_stuck) {
  rules.has_unseen_code = true;
  watch_and_end_failed_kernel();
  const wait for_it = wait_for(other);
  EXPECT_EQ(stuck(10s, {other.id}), std::nullopt);
  EXPECT_EQ(stuck(10s, {other.id}, {stalled_in(for_it)}), reason::unseen);
}

TEST_F(hanging, a_destroyed_stream_cannot_be_asked_so_a_stalled_wait_decides) {
  watch();
  history.destroy_stream(one);
  const wait for_all = wait_for_context();
  EXPECT_EQ(stuck(10s, {}), std::nullopt);
  EXPECT_EQ(stuck(10s, {}, {stalled_in(for_all)}), reason::failed_kernel);
}

TEST_F(hanging, later_failures_do_not_restart_the_clock) {
  watch();
  for (const seconds now : {3s, 6s, 9s}) {
    rules.now = now;
    hangs.watch(failed, history, rules);
  }
  EXPECT_EQ(stuck(10s, {one.id}), reason::failed_kernel);
}

TEST_F(hanging, a_failed_kernel_is_not_hidden_by_older_work_on_its_stream_that_needs_a_waiter) {
  run(other, spinning_kernel);
  watch_and_end_failed_kernel();
  const std::shared_ptr<failure> second = fail(run(other, checked_kernel, 2));
  hangs.watch(second, history, rules);
  EXPECT_EQ(stuck(60s, {other.id}), reason::failed_kernel);
}

TEST_F(hanging, the_watch_can_be_stopped_for_one_failure) {
  watch();
  const std::shared_ptr<failure> second = fail(run(other, checked_kernel, 2));
  hangs.watch(second, history, rules);
  hangs.stop_watching(*failed);
  EXPECT_FALSE(hangs.is_watched(one.id));
  EXPECT_TRUE(hangs.is_watched(other.id));
}

} // namespace
} // namespace culprit::runtime
