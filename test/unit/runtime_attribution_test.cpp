// Which launch a record is put down to.
#include "test/unit/runtime_program.h"

#include <random>

namespace culprit::runtime {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr u64 other_site = 200;
const kernel other_kernel = make_kernel({other_site});
const kernel parent_kernel = make_kernel({}, detail::launches_children);
const kernel recursive_kernel = make_kernel({assert_site}, detail::launches_children | detail::launched_on_device);

/// Its site is its number, so that a candidate shows which launch it is.
launch kernel_launch(moment number, stream_id stream, const kernel& code = checked_kernel, unsigned blocks = 1) {
  return {.number = number,
          .stream = stream,
          .thread = main_thread,
          .is_in_order = true,
          .site = number,
          .code = &code,
          .grid = {blocks, 1, 1},
          .block = {32, 1, 1}};
}

std::shared_ptr<graph_contents> graph_of(std::vector<launch> kernels, u64 lowest_grid_id = 0,
                                         u64 highest_grid_id = ~u64{0}) {
  const auto graph = std::make_shared<graph_contents>();
  graph->kernels = std::move(kernels);
  graph->lowest_grid_id = lowest_grid_id;
  graph->highest_grid_id = highest_grid_id;
  return graph;
}

launch graph_launch(moment number, stream_id stream, std::shared_ptr<graph_contents> graph) {
  return {.number = number, .stream = stream, .thread = main_thread, .graph = std::move(graph)};
}

std::vector<u64> sites_of(const attribution& found) {
  std::vector<u64> sites;
  for (const launch& made : found.candidates) sites.push_back(made.site);
  return sites;
}

struct attributing : testing::Test {
  evidence record{assert_site, 50, {1, 1, 1}, {32, 1, 1}};
  std::vector<launch> unsettled;
  std::vector<stamp> stamps;

  attribution found() const { return attribute(record, unsettled, stamps); }
  std::vector<u64> named() const { return sites_of(found()); }
};

TEST_F(attributing, the_site_and_the_size_pick_the_launch) {
  unsettled = {kernel_launch(10, 1, other_kernel), kernel_launch(20, 2), kernel_launch(30, 3, checked_kernel, 2)};
  EXPECT_THAT(named(), ElementsAre(20));
  EXPECT_TRUE(found().is_certain());
  EXPECT_TRUE(found().is_in_order);
  EXPECT_FALSE(found().is_in_child || found().may_be_in_graph);
}

TEST_F(attributing, a_record_that_fits_no_launch_names_none) {
  unsettled = {kernel_launch(10, 1, other_kernel), kernel_launch(20, 1, checked_kernel, 2)};
  EXPECT_THAT(found().streams, IsEmpty());
  EXPECT_FALSE(found().is_certain());
}

TEST_F(attributing, a_fault_may_be_from_any_launch) {
  unsettled = {kernel_launch(10, 1, plain_kernel), kernel_launch(20, 2)};
  EXPECT_THAT(sites_of(attribute(std::nullopt, unsettled, {})), ElementsAre(10, 20));
}

TEST_F(attributing, equal_launches_are_listed_by_stream_with_their_threads) {
  unsettled = {kernel_launch(10, 1), kernel_launch(20, 2), kernel_launch(30, 1)};
  unsettled[2].thread = second_thread;
  EXPECT_THAT(found().streams, ElementsAre(FieldsAre(1, 10, 30, ElementsAre(main_thread, second_thread)),
                                           FieldsAre(2, 20, 20, ElementsAre(main_thread))));
}

TEST_F(attributing, launches_from_one_line_are_one_candidate_unless_their_labels_differ) {
  unsettled = {kernel_launch(10, 1), kernel_launch(20, 1)};
  unsettled[1].site = 10;
  EXPECT_THAT(named(), ElementsAre(10));
  EXPECT_FALSE(found().is_certain());
  unsettled[1].labels = 5;
  EXPECT_THAT(named(), ElementsAre(10, 10));
}

TEST_F(attributing, shared_memory_tells_equal_launches_apart) {
  unsettled = {kernel_launch(10, 1), kernel_launch(20, 2)};
  unsettled[1].shared_bytes = record.shared_bytes = 64;
  EXPECT_THAT(named(), ElementsAre(20));
}

TEST_F(attributing, stamps_tell_apart_the_launches_that_are_in_order) {
  unsettled = {kernel_launch(10, 1), kernel_launch(20, 2), kernel_launch(30, 3)};
  stamps = {{19, 2, 49}, {29, 3, 51}};
  EXPECT_THAT(named(), ElementsAre(20));
  unsettled[2].is_in_order = false;
  EXPECT_THAT(named(), ElementsAre(20, 30));
  EXPECT_FALSE(found().is_in_order);
}

TEST_F(attributing, nothing_has_started_behind_a_stamp_that_has_not_run) {
  unsettled = {kernel_launch(10, 2), kernel_launch(20, 2), kernel_launch(30, 1)};
  stamps = {{19, 2, 0}};
  EXPECT_THAT(named(), ElementsAre(10, 30));
}

TEST_F(attributing, a_kernel_with_its_own_block_size_may_count_clusters) {
  const kernel sized = make_kernel({assert_site}, detail::has_own_block_size);
  unsettled = {kernel_launch(10, 1, sized, 4), kernel_launch(20, 2, sized, 3)};
  unsettled[0].block = unsettled[1].block = {1, 1, 1};
  record.grid.x = 8;
  EXPECT_THAT(named(), ElementsAre(10));
}

TEST_F(attributing, a_site_that_no_kernel_is_known_to_reach_goes_by_size) {
  unsettled = {kernel_launch(10, 1, plain_kernel), kernel_launch(20, 2, plain_kernel, 2)};
  record.is_site_in_known_kernel = false;
  EXPECT_THAT(named(), ElementsAre(10));
}

TEST_F(attributing, a_grid_that_the_host_did_not_launch_is_a_child) {
  unsettled = {kernel_launch(10, 1, parent_kernel, 4), kernel_launch(20, 2, checked_kernel, 2)};
  EXPECT_THAT(named(), ElementsAre(10));
  EXPECT_TRUE(found().is_in_child);
}

TEST_F(attributing, a_launch_that_looks_like_a_child_does_not_clear_the_parent) {
  const kernel child = make_kernel({assert_site}, detail::launched_on_device);
  unsettled = {kernel_launch(10, 1, parent_kernel, 4), kernel_launch(20, 2, child)};
  EXPECT_THAT(named(), ElementsAre(10, 20));
  EXPECT_FALSE(found().is_in_child);
}

TEST_F(attributing, stamps_say_nothing_of_a_kernel_that_launches_itself) {
  unsettled = {kernel_launch(10, 1, recursive_kernel), kernel_launch(20, 2, recursive_kernel)};
  stamps = {{19, 2, 49}};
  EXPECT_THAT(named(), ElementsAre(10, 20));
  EXPECT_FALSE(found().is_in_order);
}

TEST_F(attributing, a_graph_names_its_kernel_with_the_labels_of_the_replay) {
  const auto graph = graph_of({kernel_launch(1, 0, other_kernel), kernel_launch(2, 0)});
  graph->has_unknown_kernels = true;
  unsettled = {graph_launch(10, 1, graph)};
  unsettled[0].labels = 5;
  ASSERT_THAT(named(), ElementsAre(2));
  EXPECT_EQ(found().candidates[0].labels, 5U);
  EXPECT_THAT(found().streams, ElementsAre(FieldsAre(1, 10, 10, ElementsAre(main_thread))));
  EXPECT_TRUE(found().may_be_in_graph);
  EXPECT_FALSE(found().spans_replays);
}

TEST_F(attributing, grid_ids_tell_graphs_apart_but_not_replays) {
  const auto early = graph_of({kernel_launch(1, 0)}, 0, 40), late = graph_of({kernel_launch(2, 0)}, 41, 60);
  unsettled = {graph_launch(10, 1, early), graph_launch(20, 2, late), graph_launch(30, 2, late)};
  EXPECT_THAT(named(), ElementsAre(2));
  EXPECT_TRUE(found().spans_replays);
  EXPECT_FALSE(found().is_certain());
}

/// A random queue of launches on a GPU that hands out grid ids, with every record that those launches could write.
class random_queue {
public:
  struct possible_record {
    evidence record;
    launch in_flight;
    /// The site of the launch that a report must name.
    u64 site;
  };

  std::vector<launch> unsettled;
  std::vector<stamp> stamps;
  std::vector<possible_record> records;

  /// With `is_all_stamped` it has only kernels that the host launches in order, each behind a stamp that has run.
  random_queue(unsigned seed, bool is_all_stamped) : random_(seed), is_all_stamped_(is_all_stamped) {
    for (moment number = 10, last = 10 + 10 * pick(12); number <= last; number += 10) {
      const stream_id stream = 1 + pick(3);
      // Copies and other libraries use up grid ids too.
      grid_id_ += pick(3);
      if (!is_all_stamped && pick(5) == 0)
        add_graph(number, stream);
      else
        add_kernel(number, stream);
    }
  }

private:
  unsigned pick(unsigned count) { return random_() % count; }

  launch random_launch(moment number, stream_id stream) {
    const kernel* kernels[] = {&checked_kernel, &other_kernel, &plain_kernel, &parent_kernel, &recursive_kernel};
    const kernel& code = *kernels[pick(is_all_stamped_ ? 3 : 5)];
    launch made = kernel_launch(number, stream, code, 1 + pick(2));
    made.thread = 1 + pick(3);
    made.shared_bytes = 16 * pick(2);
    if (&code == &recursive_kernel) made.block.x = 64;
    return made;
  }

  void add_records(const launch& made, u64 grid_id, const launch& in_flight) {
    if (stalled_streams_.contains(in_flight.stream)) return;
    for (const u64 site : made.code->group.reached_sites)
      records.push_back({{site, grid_id, made.grid, made.block, made.shared_bytes}, in_flight, made.site});
    if (!made.code->has(detail::launches_children)) return;
    // The child is recursive_kernel, in a block size that the host never uses for another kernel, and with any grid id.
    records.push_back({{assert_site, 1 + pick(2000), {1 + pick(3), 1, 1}, {64, 1, 1}}, in_flight, made.site});
  }

  void add_kernel(moment number, stream_id stream) {
    launch made = random_launch(number, stream);
    made.is_in_order = is_all_stamped_ || pick(4) != 0;
    if (made.is_in_order && (is_all_stamped_ || pick(2))) {
      if (!is_all_stamped_ && pick(6) == 0) stalled_streams_.insert(stream);
      ++grid_id_;
      stamps.push_back({number - 1, stream, stalled_streams_.contains(stream) ? 0 : grid_id_});
    }
    add_records(made, made.is_in_order ? ++grid_id_ : 1 + pick(2000), made);
    unsettled.push_back(made);
  }

  void add_graph(moment number, stream_id stream) {
    if (!graph_ || pick(2)) {
      graph_ = graph_of({random_launch(number + 1, 0), random_launch(number + 2, 0)}, grid_id_ + 1, grid_id_ + 2);
      graph_->has_unknown_kernels = pick(4) == 0;
      grid_id_ += 2;
    }
    unsettled.push_back(graph_launch(number, stream, graph_));
    for (size_t i = 0; i < graph_->kernels.size(); ++i)
      add_records(graph_->kernels[i], graph_->lowest_grid_id + i, unsettled.back());
  }

  std::mt19937 random_;
  bool is_all_stamped_;
  u64 grid_id_ = 1000;
  std::shared_ptr<graph_contents> graph_;
  /// Those with a stamp that has not run.
  std::unordered_set<stream_id> stalled_streams_;
};

TEST(random_queues, the_true_launch_is_a_suspect_and_a_certain_answer_is_right) {
  size_t certain = 0, uncertain = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const random_queue queue(seed, false);
    for (const auto& [record, truth, site] : queue.records) {
      const attribution found = attribute(record, queue.unsettled, queue.stamps);
      const auto suspect = std::ranges::find(found.streams, truth.stream, &suspect_stream::stream);
      ASSERT_NE(suspect, found.streams.end()) << "launch " << truth.number;
      ASSERT_LE(suspect->first, truth.number);
      ASSERT_GE(suspect->last, truth.number);
      ASSERT_THAT(suspect->launchers, testing::Contains(truth.thread));
      ASSERT_THAT(sites_of(found), testing::Contains(site));
      ASSERT_TRUE(found.may_be_in_graph || !truth.graph);
      ASSERT_TRUE(truth.is_in_order || !found.is_in_order);
      if (found.is_certain()) {
        ASSERT_EQ(found.streams[0].first, truth.number);
      }
      ++(found.is_certain() ? certain : uncertain);
    }
  }
  EXPECT_GT(std::min(certain, uncertain), 1000U);
}

TEST(random_queues, with_a_stamp_before_each_launch_the_answer_is_certain) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const random_queue queue(seed, true);
    for (const auto& [record, truth, site] : queue.records) {
      const attribution found = attribute(record, queue.unsettled, queue.stamps);
      ASSERT_TRUE(found.is_certain()) << "seed " << seed;
      ASSERT_THAT(sites_of(found), ElementsAre(site)) << "seed " << seed;
    }
  }
}

} // namespace
} // namespace culprit::runtime
