// Which waits are told of a failure, when its kernel is let go, and how the list of failures changes.
#include "test/unit/runtime_program.h"

namespace culprit::runtime {
namespace {

using testing::ElementsAre;
using action = hold_decision::action;

struct two_streams : testing::Test, program {
  stream &one = add_stream(), &other = add_stream();

  failure_ptr told(const wait& at) { return tell(*this, at); }
};

using telling = two_streams;

TEST_F(telling, only_a_wait_that_covers_the_launch_is_told) {
  const void* before = record_event(one);
  const wait earlier = wait_for_context();
  const failure_ptr failed = fail(run(one));
  EXPECT_EQ(told(earlier), nullptr);
  EXPECT_EQ(told(wait_for_event(before)), nullptr);
  EXPECT_EQ(told(wait_for(other)), nullptr);
  EXPECT_EQ(told(wait_for_context(second_context)), nullptr);
  EXPECT_EQ(told(wait_for(one)), failed);
  EXPECT_EQ(told(wait_for(one)), nullptr);
}

TEST_F(telling, a_wait_on_a_threads_behalf_is_told_once_and_the_thread_itself_too) {
  const failure_ptr failed = fail(run(one));
  const auto on_behalf_of = [&](thread_id thread) {
    wait at = wait_for(one, driver_thread);
    at.on_behalf_of = thread;
    return at;
  };
  EXPECT_EQ(told(on_behalf_of(second_thread)), failed);
  EXPECT_EQ(told(on_behalf_of(second_thread)), nullptr);
  EXPECT_EQ(told(on_behalf_of(main_thread)), failed);
  EXPECT_EQ(told(on_behalf_of(main_thread)), nullptr);
  for (const thread_id thread : {second_thread, main_thread}) {
    EXPECT_EQ(told(wait_for(one, thread)), failed);
    EXPECT_EQ(told(wait_for(one, thread)), nullptr);
  }
}

TEST_F(telling, a_copy_between_devices_covers_the_devices_that_it_names) {
  const failure_ptr failed = fail(run(one));
  failed->device = 3;
  wait at = wait_for_context(second_context);
  at.covered_devices = 0b0111;
  EXPECT_EQ(told(at), nullptr);
  at.covered_devices = 0b1000;
  EXPECT_EQ(told(at), failed);
}

TEST_F(telling, each_wait_under_way_is_told_and_of_later_ones_only_the_launchers) {
  const failure_ptr failed = fail(run(one));
  const wait first = wait_for(one, second_thread), under_way = wait_for(one, third_thread);
  EXPECT_EQ(told(first), failed);
  EXPECT_EQ(told(under_way), failed);
  EXPECT_EQ(told(wait_for(one, third_thread + 1)), nullptr);
  EXPECT_EQ(told(wait_for(one, main_thread)), failed);
  EXPECT_EQ(told(wait_for(one, main_thread)), nullptr);
}

TEST_F(telling, a_launch_is_not_told_what_another_thread_has_been) {
  const failure_ptr failed = fail(run(one));
  ASSERT_EQ(told(wait_for(one, second_thread)), failed);
  wait check = wait_for(one);
  check.kind = wait_kind::launch;
  EXPECT_EQ(told(check), nullptr);
}

TEST_F(telling, every_queued_callback_is_told_and_so_is_a_thread_whose_host_function_was_skipped) {
  const failure_ptr failed = fail(run(one));
  const wait first = wait_for(one, driver_thread), second = wait_for(one, driver_thread);
  EXPECT_EQ(told(first), failed);
  EXPECT_EQ(told(second), failed);
  add_launcher(*failed, second, second_thread);
  EXPECT_EQ(told(wait_for(one, second_thread)), failed);
}

TEST_F(telling, a_thread_gets_its_own_failure_first_and_then_the_oldest) {
  const failure_ptr oldest = fail(run(one, checked_kernel, 1, second_thread));
  const failure_ptr newer = fail(run(other, checked_kernel, 2, second_thread));
  const failure_ptr own = fail(run(legacy(), checked_kernel, 3));
  const wait at = wait_for_context();
  EXPECT_EQ(choose_due(failures.open(), at, [&](const failure& failed) { return &failed == newer.get(); }), newer);
  EXPECT_EQ(told(at), own);
  EXPECT_EQ(told(at), oldest);
  EXPECT_EQ(told(at), newer);
}

TEST_F(telling, each_stream_that_may_have_failed_is_told) {
  run(one);
  const failure_ptr failed = fail(run(other));
  EXPECT_EQ(told(wait_for(one)), failed);
  EXPECT_EQ(told(wait_for(other)), failed);
  EXPECT_EQ(told(wait_for_context()), nullptr);
}

TEST_F(telling, an_unseen_launch_is_covered_by_any_wait_once_it_is_released) {
  const failure_ptr failed = fail(record_of({.number = 99, .grid = {1, 1, 1}}));
  EXPECT_TRUE(covers(wait_for_context(), *failed));
  EXPECT_EQ(told(wait_for(one)), nullptr);
  release(*failed);
  EXPECT_EQ(told(wait_for(one)), failed);
}

TEST_F(telling, a_failure_that_the_device_handled_goes_to_any_wait_once_its_kernel_has_ended) {
  const failure_ptr failed = fail(run(one), detail::goes_on);
  EXPECT_FALSE(failed->is_blocking());
  EXPECT_EQ(told(wait_for(one)), nullptr);
  succeed(wait_for(one));
  EXPECT_EQ(told(wait_for(other, second_thread)), failed);
  EXPECT_EQ(told(wait_for(one)), nullptr);
}

/// Each failure is found at the time 0.
struct holding : two_streams {
  hold_rules rules;

  hold_decision decide(const failure_ptr& failed, seconds now, const std::vector<observer>& observers = {}) {
    rules.now = now;
    return decide_hold(*failed, observers, rules);
  }
};

TEST_F(holding, a_kernel_is_held_until_a_wait_covers_it) {
  const failure_ptr failed = fail(run(one));
  const wait beside = wait_for(other), covering = wait_for(one);
  EXPECT_EQ(decide(failed, 100s).next, action::keep);
  EXPECT_EQ(decide(failed, 0s, {waiting_in(beside)}).next, action::keep);
  EXPECT_EQ(decide(failed, 0s, {{main_thread, activity::outside, 0s, &covering}}).next, action::keep);
  EXPECT_THAT(decide(failed, 0s, {waiting_in(covering)}), testing::FieldsAre(action::release, true, 0));
}

TEST_F(holding, a_hold_that_stalls_another_call_is_given_up) {
  const failure_ptr failed = fail(run(one));
  const observer stalled{second_thread, activity::in_call, 60s};
  EXPECT_EQ(decide(failed, 4ms, {stalled}).next, action::keep);
  EXPECT_EQ(decide(failed, 6ms, {stalled}).next, action::release);
  rules.has_unseen_code = true;
  EXPECT_EQ(decide(failed, 250ms, {stalled}).next, action::keep);
  EXPECT_EQ(decide(failed, 260ms, {stalled}).next, action::release);
  failed->gates_placed = 1;
  EXPECT_EQ(decide(failed, 130ms, {stalled}).next, action::release);
}

TEST_F(holding, with_unseen_code_the_context_ends_if_no_check_comes) {
  const failure_ptr failed = fail(run(one));
  rules.has_unseen_code = true;
  EXPECT_EQ(decide(failed, 1.9s).next, action::keep);
  EXPECT_EQ(decide(failed, 2s).next, action::end_context);
  failed->last_check = 1s;
  EXPECT_EQ(decide(failed, 2s).next, action::keep);
  told(wait_for(one));
  EXPECT_EQ(decide(failed, 9s).next, action::release);
}

TEST_F(holding, with_unseen_code_only_the_launchers_stalled_wait_is_taken_to_be_behind_the_kernel) {
  const failure_ptr failed = fail(run(one));
  rules.has_unseen_code = true;
  const wait own = wait_for(other), foreign = wait_for(other, second_thread);
  EXPECT_EQ(decide(failed, 1.6s, {waiting_in(foreign, 1.6s)}).next, action::keep);
  EXPECT_EQ(decide(failed, 1.6s, {waiting_in(own, 1.4s)}).next, action::keep);
  EXPECT_THAT(decide(failed, 1.6s, {waiting_in(own, 1.6s)}), testing::FieldsAre(action::release, true, main_thread));
}

TEST_F(holding, a_process_that_spins_over_a_held_kernel_loses_its_context) {
  const failure_ptr failed = fail(run(one));
  rules.is_process_busy = true;
  EXPECT_EQ(decide(failed, 9s).next, action::keep);
  EXPECT_EQ(decide(failed, 10s).next, action::end_context);
  rules.hang_timeout = 0s;
  EXPECT_EQ(decide(failed, 100s).next, action::keep);
}

TEST_F(holding, a_fatal_failure_traps_at_once_but_is_printed_first_where_a_wait_may_be_unseen) {
  const failure_ptr failed = fail(run(one), detail::is_fatal);
  EXPECT_EQ(decide(failed, 0s).next, action::release);
  rules.has_unseen_code = true;
  EXPECT_EQ(decide(failed, 0s).next, action::end_context);
  failed->kernel = kernel_state::trapping;
  EXPECT_EQ(decide(failed, 0s).next, action::keep);
}

TEST_F(holding, one_of_two_equal_launches_is_held_for_a_while_to_show_which_it_is) {
  run(one);
  const failure_ptr failed = fail(run(other));
  const wait for_one = wait_for(one), for_both = wait_for_context();
  EXPECT_THAT(decide(failed, 50ms, {waiting_in(for_both)}), testing::FieldsAre(action::keep, true, 0));
  EXPECT_EQ(decide(failed, 100ms, {waiting_in(for_both)}).next, action::release);
  failures.take_in_answers(first_context, history.tick());
  EXPECT_EQ(decide(failed, 0s, {waiting_in(for_both)}).next, action::release);
  EXPECT_EQ(decide(failed, 0.4s, {waiting_in(for_one)}).next, action::keep);
  EXPECT_EQ(decide(failed, 0.5s, {waiting_in(for_one)}).next, action::release);
}

using listing = two_streams;

TEST_F(listing, a_launch_that_ends_during_the_hold_is_cleared) {
  run(one);
  const launch guilty = run(other);
  const failure_ptr failed = fail(guilty);
  run(other);
  const wait innocent = wait_for(one);
  succeed(innocent);
  ASSERT_TRUE(failed->origin.is_certain());
  EXPECT_EQ(failed->origin.streams[0].first, guilty.number);
  EXPECT_EQ(told(innocent), nullptr);
}

TEST_F(listing, a_launch_that_ends_after_the_release_is_not_cleared) {
  const launch guilty = run(one);
  run(other);
  const failure_ptr failed = fail(guilty);
  release(*failed);
  const wait at = wait_for(one);
  succeed(at);
  EXPECT_EQ(failed->kernel, kernel_state::released);
  EXPECT_EQ(told(at), failed);
  succeed(wait_for(other));
  EXPECT_EQ(failed->kernel, kernel_state::ended);
}

TEST_F(listing, a_stamp_that_runs_during_the_hold_is_taken_in) {
  const launch guilty = run(one);
  const moment stamped = history.tick();
  run(other);
  const moment too_early = history.tick();
  const failure_ptr failed = fail(guilty);
  stamps = {{stamped, other.id, stamped}};
  failures.take_in_answers(first_context, too_early);
  EXPECT_FALSE(failed->was_narrowed || failed->origin.is_certain());
  failures.take_in_answers(first_context, history.tick());
  EXPECT_TRUE(failed->was_narrowed && failed->origin.is_certain());
  EXPECT_EQ(failed->claims[0].stream, one.id);
}

TEST_F(listing, the_grid_id_of_one_failure_places_the_next) {
  const launch first = run(one), second = run(other);
  fail(first);
  const failure_ptr failed = fail(second);
  ASSERT_TRUE(failed->origin.is_certain());
  EXPECT_EQ(failed->origin.streams[0].first, second.number);
}

TEST_F(listing, a_kernel_may_fail_before_its_launch_has_returned_or_has_a_site) {
  const launch made = begin_run(one);
  const failure_ptr failed = fail(made);
  failures.name_site(made.number, 7);
  ASSERT_EQ(failed->origin.candidates.size(), 1U);
  EXPECT_EQ(failed->origin.candidates[0].site, 7U);
}

TEST_F(listing, a_second_record_of_one_launch_joins_the_first_and_holds_it_again) {
  const launch made = run(one);
  const failure_ptr failed = fail(made);
  release(*failed);
  fail(made, detail::is_fatal);
  EXPECT_THAT(failures.open(), ElementsAre(failed));
  EXPECT_EQ(failed->parts.size(), 2U);
  EXPECT_THAT(failed->held_records, ElementsAre(1));
  EXPECT_EQ(failed->kernel, kernel_state::held);
  EXPECT_TRUE(failed->is_fatal);
}

TEST_F(listing, a_handled_record_does_not_hide_a_failed_assert_of_its_launch) {
  const launch made = run(one);
  const failure_ptr handled = fail(made, detail::goes_on), failed = fail(made);
  EXPECT_NE(failed, handled);
  EXPECT_EQ(told(wait_for(one)), failed);
}

TEST_F(listing, replays_of_a_graph_are_one_failure_only_until_a_wait_is_told) {
  const launch node{.code = &checked_kernel, .grid = {1, 1, 1}, .block = {32, 1, 1}};
  const auto graph = std::make_shared<graph_contents>();
  graph->kernels = {node};
  const auto replay_and_fail = [&] {
    launch made{.context = first_context, .stream = one.id, .thread = main_thread, .graph = graph};
    history.begin_launch(made);
    history.end_launch(made, true);
    const failure_ptr failed = failures.join_earlier(fail(record_of(node)));
    release(*failed);
    return failed;
  };
  const failure_ptr first = replay_and_fail();
  EXPECT_EQ(replay_and_fail(), first);
  EXPECT_TRUE(first->origin.spans_replays);
  EXPECT_EQ(told(wait_for(one)), first);
  const failure_ptr next = replay_and_fail();
  EXPECT_NE(next, first);
  EXPECT_EQ(told(wait_for(one)), next);
}

TEST_F(listing, a_fault_after_a_delivered_failure_is_a_new_one_that_any_wait_in_its_context_gets) {
  const failure_ptr earlier = fail(run(one));
  release(*earlier);
  succeed(wait_for(one));
  told(wait_for(one));
  const launch running = run(one, plain_kernel);
  const failure_ptr cause = failures.lose_context(first_context, 0, cudaErrorIllegalAddress, nullptr, 1s);
  ASSERT_NE(cause, earlier);
  EXPECT_FALSE(cause->record);
  EXPECT_EQ(cause->context_code, cudaErrorIllegalAddress);
  EXPECT_EQ(cause->origin.streams.at(0).first, running.number);
  EXPECT_EQ(told(wait_for_context(second_context)), nullptr);
  EXPECT_EQ(told(wait_for(other, second_thread)), cause);
}

TEST_F(listing, a_lost_context_is_put_down_to_the_fatal_failure) {
  const failure_ptr mild = fail(run(one)), fatal = fail(run(other, checked_kernel, 2), detail::is_fatal);
  const failure_ptr elsewhere = fail(run(legacy(second_context)));
  EXPECT_EQ(failures.lose_context(first_context, 0, cudaErrorLaunchFailure, nullptr, 1s), fatal);
  EXPECT_FALSE(mild->is_context_alive() || mild->is_blocking());
  EXPECT_EQ(elsewhere->kernel, kernel_state::held);
}

TEST_F(listing, a_context_that_culprit_ended_is_put_down_to_the_failure_that_it_did_so_for) {
  const failure_ptr mild = fail(run(one));
  fail(run(other, checked_kernel, 2), detail::is_fatal);
  EXPECT_EQ(failures.lose_context(first_context, 0, cudaErrorLaunchFailure, mild, 1s), mild);
}

TEST_F(listing, a_reset_does_not_lose_a_failure) {
  const failure_ptr failed = fail(run(one));
  failures.forget_context(first_context);
  history.forget_context(first_context);
  EXPECT_FALSE(failed->is_blocking());
  EXPECT_EQ(told(wait_for(legacy(second_context))), failed);
}

TEST_F(listing, a_failure_stays_while_its_launcher_or_a_wait_under_way_has_yet_to_be_told) {
  const failure_ptr failed = fail(run(one));
  failed->kernel = kernel_state::counted;
  failed->report = report_state::written;
  const auto count_left = [&](const std::vector<observer>& observers) {
    failures.drop_finished(observers);
    return failures.open().size();
  };
  EXPECT_EQ(count_left({}), 1U);
  const wait under_way = wait_for(one, third_thread);
  told(wait_for(one, second_thread));
  const wait later = wait_for(one, third_thread);
  EXPECT_EQ(count_left({{main_thread}}), 1U);
  EXPECT_EQ(count_left({waiting_in(under_way)}), 1U);
  EXPECT_EQ(count_left({waiting_in(later)}), 0U);
  EXPECT_FALSE(failures.has_dropped_undelivered());
}

TEST_F(listing, failures_that_nobody_takes_do_not_fill_memory) {
  failure_ptr newest;
  for (int i = 0; i < 4100; ++i) {
    newest = fail(run(one));
    newest->kernel = kernel_state::counted;
    newest->report = report_state::written;
    history.settle_context(first_context, history.tick());
  }
  failures.drop_finished({});
  EXPECT_EQ(failures.open().size(), 4096U);
  EXPECT_EQ(failures.open().back(), newest);
  EXPECT_TRUE(failures.has_dropped_undelivered());
}

} // namespace
} // namespace culprit::runtime
