// Which launches a wait settles. runtime_random_programs_test.cpp also compares that with a model, on random programs.
#include "test/unit/runtime_program.h"

namespace culprit::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct launch_order : testing::Test, program {
  stream &one = add_stream(), &other = add_stream(), &blocking = add_stream(stream_kind::blocking);
};

TEST_F(launch_order, a_wait_settles_only_the_earlier_launches_of_its_stream) {
  run(one);
  const launch beside = run(other);
  const wait at = wait_for(one);
  const launch later = run(one);
  succeed(at);
  EXPECT_THAT(unsettled(), ElementsAre(beside.number, later.number));
  EXPECT_TRUE(history.has_ended(one.id, later.number - 1));
  EXPECT_FALSE(history.has_ended(one.id, later.number));
}

TEST_F(launch_order, a_wait_for_a_context_leaves_other_contexts_alone) {
  run(one);
  run(legacy());
  const launch elsewhere = run(legacy(second_context));
  succeed(wait_for_context());
  EXPECT_THAT(unsettled(), IsEmpty());
  EXPECT_THAT(unsettled(second_context), ElementsAre(elsewhere.number));
}

TEST_F(launch_order, events_pass_the_order_on_from_stream_to_stream) {
  run(one);
  order_after(other, record_event(one));
  const launch after_the_event = run(one);
  order_after(blocking, record_event(other));
  succeed(wait_for(blocking));
  EXPECT_THAT(unsettled(), ElementsAre(after_the_event.number));
}

TEST_F(launch_order, recording_an_event_again_does_not_move_the_work_that_waits_for_it) {
  run(one);
  const void* event = record_event(one);
  order_after(other, event);
  const launch second = run(one);
  record_event(one, event);
  succeed(wait_for(other));
  EXPECT_THAT(unsettled(), ElementsAre(second.number));
  succeed(wait_for_event(event));
  EXPECT_THAT(unsettled(), IsEmpty());
}

TEST_F(launch_order, a_forgotten_event_orders_nothing) {
  const launch made = run(one);
  const void* event = record_event(one);
  history.forget_event(event);
  order_after(other, event);
  succeed(wait_for(other));
  EXPECT_THAT(unsettled(), ElementsAre(made.number));
}

TEST_F(launch_order, a_wait_for_the_legacy_stream_covers_blocking_streams_only) {
  const launch non_blocking = run(one);
  run(blocking);
  succeed(wait_for(legacy()));
  EXPECT_THAT(unsettled(), ElementsAre(non_blocking.number));
}

TEST_F(launch_order, a_blocking_stream_follows_the_legacy_stream_once_it_gets_work) {
  const launch made = run(legacy());
  succeed(wait_for(blocking));
  EXPECT_THAT(unsettled(), ElementsAre(made.number));
  queue_work(blocking);
  succeed(wait_for(blocking));
  EXPECT_THAT(unsettled(), IsEmpty());
}

TEST_F(launch_order, work_on_the_legacy_stream_orders_two_blocking_streams) {
  stream& second = add_stream(stream_kind::blocking);
  run(blocking);
  queue_work(legacy());
  const launch later = run(blocking);
  run(second);
  succeed(wait_for(second));
  EXPECT_THAT(unsettled(), ElementsAre(later.number));
}

TEST_F(launch_order, a_launch_that_raced_with_a_wait_is_not_settled_by_it) {
  launch& made = begin_run(one);
  const wait at = wait_for(one, second_thread);
  EXPECT_THAT(unsettled(), ElementsAre(made.number));
  EXPECT_FALSE(history.has_ended(one.id, made.number));
  history.end_launch(made, true);
  succeed(at);
  EXPECT_THAT(unsettled(), ElementsAre(made.number));
}

TEST_F(launch_order, a_launch_that_was_overtaken_keeps_its_place_by_number) {
  launch& slow = begin_run(one);
  const launch fast = run(one);
  history.end_launch(slow, true);
  EXPECT_THAT(unsettled(), ElementsAre(slow.number, fast.number));
  EXPECT_FALSE(history.has_ended(one.id, slow.number));
}

TEST_F(launch_order, a_refused_launch_is_forgotten) {
  launch& made = begin_run(one);
  history.end_launch(made, false);
  EXPECT_THAT(unsettled(), IsEmpty());
  EXPECT_FALSE(history.has_checked_launches());
}

TEST_F(launch_order, checked_launches_are_counted_until_the_last_is_settled) {
  run(blocking, plain_kernel);
  EXPECT_FALSE(history.has_checked_launches());
  run(one);
  run(one);
  run(other);
  succeed(wait_for(one));
  succeed(wait_for(one));
  EXPECT_TRUE(history.has_checked_launches());
  succeed(wait_for(other));
  EXPECT_FALSE(history.has_checked_launches());
}

TEST_F(launch_order, a_site_goes_to_its_own_launch) {
  run(one);
  const launch named = run(one);
  run(one);
  history.name_site(named, 7);
  std::vector<u64> sites;
  for (const launch& made : one.unsettled) sites.push_back(made.site);
  EXPECT_THAT(sites, ElementsAre(0, 7, 0));
}

TEST_F(launch_order, a_destroyed_stream_stays_until_its_work_has_ended) {
  const launch made = run(one);
  const stream_name name = one.name;
  history.destroy_stream(one);
  EXPECT_EQ(history.find_stream(name), nullptr);
  succeed(wait_for(history.add_stream(name, first_context, stream_kind::non_blocking, legacy_name(first_context))));
  EXPECT_THAT(unsettled(), ElementsAre(made.number));
  succeed(wait_for_context());
  EXPECT_EQ(history.find_stream(made.stream), nullptr);
}

TEST_F(launch_order, the_legacy_stream_follows_what_a_destroyed_blocking_stream_waited_for) {
  run(one);
  order_after(blocking, record_event(one));
  history.destroy_stream(blocking);
  succeed(wait_for(legacy()));
  EXPECT_THAT(unsettled(), IsEmpty());
}

TEST_F(launch_order, a_program_that_never_waits_does_not_fill_memory) {
  run(one);
  const launch second = run(one);
  for (size_t i = 1; i < launches_kept_per_stream; ++i) run(one);
  EXPECT_EQ(one.unsettled.size(), launches_kept_per_stream);
  EXPECT_EQ(one.unsettled.front().number, second.number);
  for (int i = 0; i < 3000; ++i) {
    stream& brief = add_stream(stream_kind::blocking);
    run(brief);
    history.destroy_stream(brief);
  }
  EXPECT_EQ(legacy().busy_blocking.size(), 1024U);
  EXPECT_EQ(history.streams().size(), 1024U + 4);
}

TEST_F(launch_order, the_order_of_settled_work_is_kept_only_when_asked_for) {
  const launch made = run(one);
  const void* event = record_event(one);
  succeed(wait_for(one));
  order_after(other, event);
  EXPECT_EQ(wait_for(other).covered.until(one.id), 0U);
  history.keeps_settled_order = true;
  order_after(other, event);
  EXPECT_GE(wait_for(other).covered.until(one.id), made.number);
}

TEST_F(launch_order, a_forgotten_context_takes_its_streams_and_events_along) {
  run(blocking);
  const void *own = record_event(blocking), *elsewhere = record_event(legacy(second_context));
  history.forget_context(first_context);
  EXPECT_EQ(history.streams().size(), 1U);
  EXPECT_EQ(history.find_stream(legacy_name(first_context)), nullptr);
  EXPECT_EQ(history.find_event(own), nullptr);
  EXPECT_NE(history.find_event(elsewhere), nullptr);
  EXPECT_FALSE(history.has_checked_launches());
}

// A stream that was made out of sight is taken to be in the current context, until a launch on it shows otherwise.
TEST_F(launch_order, a_stream_that_proves_to_be_in_another_context_is_ordered_with_its_legacy_stream) {
  queue_work(blocking);
  blocking.context = second_context;
  const launch made = run(blocking);
  succeed(wait_for(legacy()));
  EXPECT_THAT(unsettled(second_context), ElementsAre(made.number));
  succeed(wait_for(legacy(second_context)));
  EXPECT_THAT(unsettled(second_context), IsEmpty());
}

TEST_F(launch_order, a_stream_that_proves_to_be_in_another_context_outlives_the_first) {
  queue_work(blocking);
  blocking.context = second_context;
  history.forget_context(first_context);
  EXPECT_EQ(blocking.legacy, history.find_stream(legacy_name(second_context)));
}

} // namespace
} // namespace culprit::runtime
