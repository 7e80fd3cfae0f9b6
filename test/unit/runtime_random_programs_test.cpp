// Runs random programs through the launch history and the rules of delivery, and compares them with a model of CUDA's order.
#include "test/unit/runtime_program.h"

#include <random>
#include <set>

namespace culprit::runtime {
namespace {

using action = hold_decision::action;

/// Launches, by their numbers.
using launch_set = std::set<moment>;

/// CUDA's rules of order, written out with sets: each stream has every launch that ends before its latest work does.
struct order_model {
  struct queue {
    stream_kind kind;
    launch_set before_end = {};
  };
  /// The first is the legacy stream. Destroyed streams stay.
  std::vector<queue> queues;

  launch_set covered_by_wait(size_t index) const {
    launch_set covered = queues[index].before_end;
    for (const queue& one : queues)
      if (index == 0 && one.kind == stream_kind::blocking) covered.insert(one.before_end.begin(), one.before_end.end());
    return covered;
  }

  /// Adds work that also comes after `also`, and returns what it comes after.
  launch_set add_work(size_t index, launch_set also = {}) {
    also.merge(covered_by_wait(index));
    if (queues[index].kind == stream_kind::blocking) also.merge(launch_set(queues[0].before_end));
    return queues[index].before_end = also;
  }
};

/// Runs one random program through the engine's plain parts and through the model, and compares them at each wait.
class random_program : program {
public:
  size_t waits_told = 0, waits_spared = 0;

  /// With `has_equal_launches` a record may not show which launch wrote it, so a wait may be told more than it covers.
  random_program(unsigned seed, bool has_equal_launches) : random_(seed), has_equal_launches_(has_equal_launches) {
    model_.queues = {{stream_kind::legacy}};
    streams_ = {{&legacy(), 0}};
    while (streams_.size() < 5) streams_.push_back(new_stream());
  }

  void step() {
    modelled_stream& on = streams_[pick(streams_.size())];
    const thread_id thread = 1 + pick(3);
    modelled_event& event = events_[pick(events_.size())];
    switch (pick(12)) {
    case 0: event = {record_event(*on.real, event.real), model_.add_work(on.index)}; break;
    case 1:
      order_after(*on.real, event.real);
      model_.add_work(on.index, event.covered);
      break;
    case 2:
      queue_work(*on.real);
      model_.add_work(on.index);
      break;
    case 3:
      if (on.index == 0 || pick(2)) break;
      history.destroy_stream(*on.real);
      on = new_stream();
      break;
    case 4: run_wait(wait_for(*on.real, thread), model_.covered_by_wait(on.index)); break;
    case 5:
      if (event.real) run_wait(wait_for_event(event.real, thread), event.covered);
      break;
    case 6:
      if (pick(4) == 0) run_wait(wait_for_context(first_context, thread), all_launches_);
      break;
    case 7: let_one_fail(); break;
    default: add_launch(on, thread);
    }
  }

private:
  struct modelled_stream {
    stream* real;
    size_t index;
  };
  struct modelled_event {
    const void* real = nullptr;
    launch_set covered;
  };
  struct bad_launch {
    launch made;
    launch_set comes_after;
    /// Null until it has written its record.
    failure_ptr failed = nullptr;
    std::set<thread_id> told_threads = {};
  };

  unsigned pick(size_t count) { return random_() % count; }

  modelled_stream new_stream() {
    const stream_kind kind = pick(2) ? stream_kind::blocking : stream_kind::non_blocking;
    model_.queues.push_back({kind});
    return {&add_stream(kind), model_.queues.size() - 1};
  }

  void add_launch(const modelled_stream& on, thread_id thread) {
    const unsigned blocks = 1 + (has_equal_launches_ ? pick(2) : all_launches_.size());
    const launch made = run(*on.real, checked_kernel, blocks, thread);
    if (pick(4) == 0) bad_.push_back({made, model_.add_work(on.index)});
    model_.add_work(on.index, {made.number});
    all_launches_.insert(made.number);
    running_.insert(made.number);
  }

  /// A kernel cannot start behind one that is held, or that has yet to fail.
  void let_one_fail() {
    if (bad_.empty()) return;
    bad_launch& next = bad_[pick(bad_.size())];
    const auto is_in_the_way = [&](const bad_launch& other) {
      return next.comes_after.contains(other.made.number) && (!other.failed || other.failed->is_blocking());
    };
    if (!next.failed && std::ranges::none_of(bad_, is_in_the_way)) next.failed = fail(next.made);
  }

  /// A wait cannot return until each bad launch that it covers has failed and been released.
  void release_covered(const wait& at, const launch_set& covered) {
    const observer waiter = waiting_in(at);
    for (bad_launch& bad : bad_) {
      const bool is_covered = covered.contains(bad.made.number);
      if (is_covered && !bad.failed) bad.failed = fail(bad.made);
      if (!bad.failed || !bad.failed->is_blocking()) continue;
      const bool releases = decide_hold(*bad.failed, {&waiter, 1}, {.now = 1s}).next == action::release;
      EXPECT_TRUE(releases || !is_covered) << "the wait hangs behind launch " << bad.made.number;
      EXPECT_TRUE(is_covered || !releases || has_equal_launches_) << "launch " << bad.made.number << " is let go";
      if (!releases) continue;
      EXPECT_EQ(failures.join_earlier(bad.failed), bad.failed);
      release(*bad.failed);
    }
  }

  void compare_what_is_told(const wait& at, const launch_set& covered) {
    std::set<failure_ptr> given;
    while (const failure_ptr due = tell(*this, at)) ASSERT_TRUE(given.insert(due).second);
    for (bad_launch& bad : bad_) {
      const bool is_owed =
          bad.told_threads.empty() || (at.thread == bad.made.thread && !bad.told_threads.contains(at.thread));
      const bool is_covered = covered.contains(bad.made.number), is_given = given.contains(bad.failed);
      if (is_covered && is_owed) {
        EXPECT_TRUE(is_given) << "a wait succeeds over launch " << bad.made.number;
      } else if (!has_equal_launches_) {
        EXPECT_FALSE(is_given) << "a wait is told of launch " << bad.made.number;
      }
      if (is_given) bad.told_threads.insert(at.thread);
      waits_told += is_given;
      waits_spared += bad.failed && bad.told_threads.empty();
    }
  }

  void run_wait(const wait& at, const launch_set& covered) {
    release_covered(at, covered);
    succeed(at);
    for (const moment number : covered) running_.erase(number);
    EXPECT_EQ(unsettled(), std::vector(running_.begin(), running_.end()));
    // The engine's own queries settle launches too, and tell nobody.
    if (pick(3) != 0) compare_what_is_told(at, covered);

    for (const failure_ptr& failed : failures.open()) {
      if (failed->kernel == kernel_state::ended) failed->kernel = kernel_state::counted;
      failed->report = report_state::written;
    }
    failures.drop_finished(std::array<observer, 3>{{{main_thread}, {second_thread}, {third_thread}}});
    history.keeps_settled_order = !failures.open().empty();
  }

  std::mt19937 random_;
  bool has_equal_launches_;
  order_model model_;
  std::vector<modelled_stream> streams_;
  std::array<modelled_event, 3> events_;
  std::vector<bad_launch> bad_;
  launch_set all_launches_, running_;
};

void run_random_programs(bool has_equal_launches) {
  size_t waits_told = 0, waits_spared = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    random_program tested(seed, has_equal_launches);
    for (int step = 0; step < 120; ++step) {
      tested.step();
      if (testing::Test::HasFailure()) return;
    }
    waits_told += tested.waits_told;
    waits_spared += tested.waits_spared;
  }
  EXPECT_GT(std::min(waits_told, waits_spared), 1000U);
}

TEST(random_programs, a_wait_is_told_of_a_failure_exactly_if_it_covers_it) { run_random_programs(false); }

TEST(random_programs, among_equal_launches_no_wait_succeeds_over_an_undelivered_failure) { run_random_programs(true); }

} // namespace
} // namespace culprit::runtime
