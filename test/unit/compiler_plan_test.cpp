// The plan, from facts that are built by hand. Nothing here runs Clang.
#include "tool/plan/plan.h"

#include "culprit/detail/site.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace culprit::tool {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class plan : public testing::Test {
protected:
  plan() {
    unit.table.files.push_back({"/src/a.cu", "a.cu", "", false});
    add_pass(900);
  }

  /// What follows is added to the new pass.
  void add_pass(int architecture) { unit.passes.emplace_back().architecture = architecture; }
  pass_facts& pass() { return unit.passes.back(); }
  function_fact& function(int node) { return pass().functions[node]; }

  int add_function(std::vector<int> callees = {}) {
    function_fact& added = pass().functions.emplace_back();
    added.callees = std::move(callees);
    added.on_device = true;
    return static_cast<int>(pass().functions.size() - 1);
  }

  /// Returns its function.
  int add_kernel(const std::string& name, std::vector<int> callees = {}, const std::string& hazard = "") {
    kernel_fact& kernel = pass().kernels.emplace_back();
    kernel.function = add_function(std::move(callees));
    kernel.name = kernel.unqualified_name = name;
    kernel.where = {"a.cu", 100 + static_cast<unsigned>(pass().kernels.size()), 1};
    kernel.is_users = true;
    kernel.brace = anchor_on(kernel.where.line);
    function(kernel.function).hazard = hazard;
    return kernel.function;
  }

  /// Sites on one line edit the same text.
  site_fact& add_site(int node, unsigned line, site_details details = assert_facts{}) {
    site_fact& site = pass().sites.emplace_back();
    site.details = std::move(details);
    site.where = {"a.cu", line, 1};
    site.at = anchor_on(line);
    site.functions = {node};
    return site;
  }

  unit_plan make() const { return make_plan(unit, request); }

  /// One field of each planned site.
  template <class Field> std::vector<Field> each(Field planned_site::* field) const {
    std::vector<Field> values;
    for (const planned_site& site : make().sites) values.push_back(site.*field);
    return values;
  }

  std::vector<unsigned> lines_that_cannot_throw() const {
    std::vector<unsigned> lines;
    for (const planned_site& site : make().sites)
      if (site.fact.flags & detail::cannot_throw) lines.push_back(site.fact.where.line);
    return lines;
  }

  unsigned flags_of(const std::string& kernel) const { return make().kernel_groups.at(kernel).flags; }

  static anchor anchor_on(unsigned line) { return {{0, "", line * 10, line * 10 + 5}, {}}; }

  static assert_facts comparing(const std::string& left_type) {
    assert_facts facts;
    facts.compared = comparison{0, {operand{left_type, "a", ""}, operand{"", "b", ""}}};
    return facts;
  }

  unit_facts unit;
  unit_request request;
};

// Merging passes

TEST_F(plan, passes_see_one_site_where_they_edit_the_same_text) {
  add_site(add_kernel("k"), 1);
  add_pass(750);
  const int kernel = add_kernel("k");
  add_site(kernel, 1);
  add_site(kernel, 2);
  const unit_plan made = make();
  ASSERT_EQ(made.sites.size(), 2U);
  EXPECT_EQ(made.sites[0].views.size(), 2U);
  EXPECT_THAT(made.sites[1].views, ElementsAre(testing::Pair(1, &pass().sites[1])));
  EXPECT_EQ(made.kernels.size(), 1U);
}

TEST_F(plan, sites_of_two_kinds_on_one_text_have_two_ids) {
  const int kernel = add_kernel("k");
  add_site(kernel, 1, trap_facts{trap_form::null_store});
  add_site(kernel, 1, bounds_facts{{bounds_check::in_allocation}});
  const std::vector<std::uint64_t> ids = each(&planned_site::id);
  ASSERT_EQ(ids.size(), 2U);
  EXPECT_NE(ids[0], ids[1]);
}

TEST_F(plan, an_id_does_not_depend_on_the_number_of_its_file) {
  add_site(add_kernel("k"), 1);
  const std::vector<std::uint64_t> as_source = each(&planned_site::id);
  unit.table.files.insert(unit.table.files.begin(), {"/src/other.cu", "other.cu", "", false});
  pass().sites[0].at.where.file = 1;
  EXPECT_EQ(each(&planned_site::id), as_source);
}

TEST(id_tag, keeps_the_numbers_that_compiled_objects_have) {
  const site_details in_order[] = {assert_facts{assert_form::standard},
                                   assert_facts{assert_form::check_macro},
                                   assert_facts{assert_form::fail_macro},
                                   assert_facts{assert_form::direct_call},
                                   trap_facts{trap_form::call},
                                   trap_facts{trap_form::assembly},
                                   trap_facts{trap_form::null_store},
                                   throw_facts{false},
                                   throw_facts{true},
                                   bounds_facts{},
                                   caller_facts{},
                                   child_launch_facts{},
                                   launch_facts{},
                                   launch_call_facts{},
                                   call_facts{}};
  for (size_t i = 0; i < std::size(in_order); ++i) EXPECT_EQ(id_tag(in_order[i]), std::to_string(i));
}

TEST_F(plan, host_sites_come_from_the_host_pass_if_there_is_one) {
  add_site(add_function(), 1, launch_facts{});
  EXPECT_EQ(make().sites.at(0).fact.where.line, 1U);
  add_pass(0);
  add_site(add_function(), 2, launch_facts{});
  ASSERT_EQ(make().sites.size(), 1U);
  EXPECT_EQ(make().sites[0].fact.where.line, 2U);
}

TEST_F(plan, a_site_in_unmarked_code_counts_only_if_a_kernel_reaches_it) {
  const int reached = add_function();
  add_site(add_function(), 1).only_if_reached = true;
  add_site(reached, 2).only_if_reached = true;
  add_kernel("k", {reached});
  ASSERT_EQ(make().sites.size(), 1U);
  EXPECT_EQ(make().sites[0].fact.where.line, 2U);
}

TEST_F(plan, operands_are_kept_only_where_all_passes_compare_alike) {
  int kernel = add_kernel("k");
  for (const unsigned line : {1, 2, 3}) add_site(kernel, line, comparing("int"));
  add_pass(750);
  kernel = add_kernel("k");
  add_site(kernel, 1, comparing("int"));
  add_site(kernel, 2, comparing("long"));
  add_site(kernel, 3);
  std::vector<bool> compares;
  for (planned_site& site : make().sites) compares.push_back(site.fact.as<assert_facts>().compared.has_value());
  EXPECT_THAT(compares, ElementsAre(true, false, false));
}

TEST_F(plan, passes_that_disagree_on_ndebug_leave_the_assert_alone) {
  add_site(add_kernel("k"), 1);
  add_pass(750);
  add_site(add_kernel("k"), 1).compiled_out = true;
  const listed_site listed = list_sites(make()).at(0);
  EXPECT_EQ(listed.status, site_status::left_alone);
  EXPECT_THAT(listed.reason, testing::HasSubstr("NDEBUG"));
}

TEST_F(plan, a_result_is_discarded_only_if_every_copy_discards_it) {
  const int host = add_function();
  add_site(host, 1, call_facts{}).flags = detail::result_discarded | detail::call_waits;
  add_site(host, 1, call_facts{}).flags = detail::call_waits;
  add_site(host, 2, call_facts{}).flags = detail::result_discarded;
  add_site(host, 2, call_facts{}).flags = detail::result_discarded | detail::handled_next;
  EXPECT_EQ(make().sites.at(0).fact.flags, detail::call_waits);
  EXPECT_EQ(make().sites.at(1).fact.flags, detail::result_discarded | detail::handled_next);
}

TEST_F(plan, an_access_gets_the_one_check_that_suits_all_its_copies) {
  using enum bounds_check;
  const int kernel = add_kernel("k");
  unsigned line = 0;
  for (const bounds_check other : {proven_in_range, in_dynamic_shared, impossible}) {
    add_site(kernel, ++line, bounds_facts{{in_array}});
    add_site(kernel, line, bounds_facts{{other}});
  }
  add_site(kernel, ++line, bounds_facts{{proven_in_range}});
  std::vector<std::optional<bounds_check>> checks;
  for (planned_site& site : make().sites) checks.push_back(site.fact.as<bounds_facts>().common_check());
  EXPECT_THAT(checks, ElementsAre(in_array, in_allocation, std::nullopt, std::nullopt));
  // The third cannot be checked, which `sites` must say. The fourth needs no check.
  EXPECT_THAT(each(&planned_site::is_listed), ElementsAre(true, true, true, false));
  EXPECT_THAT(each(&planned_site::status), ElementsAre(site_status::instrumented, site_status::instrumented,
                                                       site_status::unchecked, site_status::compiled_out));
}

TEST_F(plan, what_a_pinned_file_includes_is_left_alone_unless_it_is_optional) {
  unit.table.files.push_back({"/src/forced.h", "forced.h", "", true});
  unit.table.files.push_back({"/src/inner.h", "inner.h", "", false});
  unit.table.includes.insert({1, 0, 0, 2, "/src/inner.h", false, 0});
  const int host = add_function();
  add_site(host, 1, call_facts{}).at.where.file = 2;
  add_site(host, 2, call_facts{}).at.where.file = 2;
  pass().sites.back().is_optional = true;
  add_site(host, 3, call_facts{}).is_optional = true;
  EXPECT_THAT(each(&planned_site::status),
              ElementsAre(site_status::left_alone, site_status::compiled_out, site_status::instrumented));
  EXPECT_THAT(each(&planned_site::is_listed), ElementsAre(true, false, true));
}

// Stop modes

TEST_F(plan, only_a_site_of_both_safe_and_unsafe_kernels_needs_a_mark) {
  const int shared = add_function();
  add_site(add_kernel("safe", {shared}), 1);
  add_site(add_kernel("unsafe", {shared}, "it waits"), 2);
  add_site(shared, 3);
  add_site(add_kernel("unsafe_alone", {}, "it waits"), 4);
  EXPECT_THAT(each(&planned_site::stop),
              ElementsAre(stop_mode::leave, stop_mode::trap, stop_mode::trap_if_marked, stop_mode::trap));
  const unit_plan made = make();
  ASSERT_EQ(made.marks.size(), 1U);
  EXPECT_EQ(made.marks[0].second.where, pass().kernels[1].brace->where);
  EXPECT_TRUE(made.kernels[0].survives);
  EXPECT_EQ(made.kernels[1].reason, "it waits");
}

TEST_F(plan, an_unsafe_kernel_that_cannot_be_marked_makes_its_sites_trap_everywhere) {
  const int shared = add_function();
  add_site(shared, 1);
  add_kernel("safe", {shared});
  add_kernel("of_a_library", {shared}, "it waits");
  pass().kernels.back().brace.reset();
  EXPECT_THAT(each(&planned_site::stop), ElementsAre(stop_mode::trap));
  EXPECT_THAT(make().marks, IsEmpty());
  EXPECT_FALSE(make().kernels[0].survives);
}

TEST_F(plan, a_relocatable_site_may_be_reached_by_any_kernel) {
  request.relocatable = true;
  add_site(add_kernel("safe"), 1);
  EXPECT_THAT(each(&planned_site::stop), ElementsAre(stop_mode::trap_if_marked));
}

TEST_F(plan, a_call_through_a_pointer_reaches_every_target_and_is_unsafe) {
  const int target = add_function();
  function(target).called_indirectly = true;
  add_site(target, 1);
  function(add_kernel("k")).calls_indirectly = true;
  EXPECT_THAT(each(&planned_site::stop), ElementsAre(stop_mode::trap));
}

// Pausing the warp

TEST_F(plan, a_site_pauses_the_warp_unless_it_runs_often_or_cannot) {
  const int inner = add_function(), looped = add_function({inner}), kernel = add_kernel("k", {looped});
  function(kernel).looped_callees = {looped};
  add_site(kernel, 1);
  add_site(kernel, 2).is_frequent = true;
  add_site(inner, 3);
  add_site(kernel, 4).may_pause_warp = false;
  EXPECT_THAT(each(&planned_site::pauses_warp), ElementsAre(true, false, false, false));

  // The lanes that pass might now never end, so time no longer matters.
  function(looped).has_open_loop = true;
  EXPECT_THAT(each(&planned_site::pauses_warp), ElementsAre(true, true, true, false));
}

// Where a failure cannot be thrown

TEST_F(plan, nothing_under_a_noexcept_frame_can_throw) {
  const int inner = add_function(), derived = add_function(), quiet = add_function({add_function({inner})});
  function(quiet).forbids_throw = "a destructor";
  function(quiet).host_callees = {derived};
  add_site(quiet, 1, launch_facts{});
  add_site(inner, 2, launch_facts{});
  add_site(derived, 3, launch_facts{});
  add_site(add_function({quiet}), 4, launch_facts{});
  EXPECT_THAT(lines_that_cannot_throw(), ElementsAre(1, 2, 3));
}

TEST_F(plan, an_address_is_called_only_by_a_call_of_its_type_under_the_same_frame) {
  const int type = add_function(), other_type = add_function(), target = add_function();
  add_site(target, 1, launch_facts{});
  const int stores = add_function(), calls = add_function();
  function(stores).addresses_taken = {{type, target}};
  function(stores).types_called = {other_type};
  function(calls).types_called = {type};
  function(stores).forbids_throw = function(calls).forbids_throw = "a destructor";
  EXPECT_THAT(lines_that_cannot_throw(), IsEmpty());

  const int both = add_function({stores, calls});
  function(both).forbids_throw = "a destructor";
  EXPECT_THAT(lines_that_cannot_throw(), ElementsAre(1));
  function(both).callees = {calls, stores};
  EXPECT_THAT(lines_that_cannot_throw(), ElementsAre(1));
}

TEST_F(plan, the_host_pass_decides_what_cannot_throw) {
  const int on_device = add_function();
  function(on_device).forbids_throw = "a destructor";
  add_site(on_device, 1, child_launch_facts{});
  add_pass(0);
  add_site(add_function(), 1, child_launch_facts{});
  EXPECT_THAT(lines_that_cannot_throw(), IsEmpty());
}

// Kernel groups

TEST_F(plan, kernels_of_one_name_share_their_instrumented_sites) {
  add_site(add_kernel("k"), 1);
  pass().kernels.back().pointer_parameters = 1;
  add_site(add_kernel("other"), 2);
  const int overload = add_kernel("k");
  pass().kernels.back().pointer_parameters = 4;
  add_site(overload, 3).refusal = "it cannot be edited";
  add_site(overload, 4);
  const kernel_group group = make().kernel_groups.at("k");
  EXPECT_THAT(group.reach, ElementsAre(0, 3));
  EXPECT_EQ(group.pointer_parameters, 5U);
}

TEST_F(plan, anything_that_might_wait_clears_never_waits) {
  add_kernel("plain", {add_function()});
  add_kernel("hazard", {}, "it waits");
  function(add_kernel("open_loop")).has_open_loop = true;
  function(add_kernel("indirect")).calls_indirectly = true;
  function(add_kernel("parent")).launches_children = true;
  const int elsewhere = add_function();
  function(elsewhere).is_defined_elsewhere = true;
  add_kernel("unseen", {elsewhere});
  EXPECT_EQ(flags_of("plain"), detail::never_waits);
  EXPECT_EQ(flags_of("hazard"), 0U);
  EXPECT_EQ(flags_of("open_loop"), 0U);
  EXPECT_EQ(flags_of("indirect"), detail::reaches_unknown);
  EXPECT_EQ(flags_of("parent"), detail::launches_children);
  EXPECT_EQ(flags_of("unseen"), detail::reaches_unknown);
}

TEST_F(plan, never_waits_needs_every_kernel_of_the_name_and_the_other_flags_any) {
  add_kernel("first_waits", {}, "it waits");
  add_kernel("last_waits");
  add_kernel("tiled");
  pass().kernels.back().has_own_block_size = true;
  add_pass(750);
  add_kernel("first_waits");
  add_kernel("last_waits", {}, "it waits");
  add_kernel("tiled");
  pass().kernels.back().launched_on_device = true;
  EXPECT_EQ(flags_of("first_waits"), 0U);
  EXPECT_EQ(flags_of("last_waits"), 0U);
  EXPECT_EQ(flags_of("tiled"), detail::never_waits | detail::has_own_block_size | detail::launched_on_device);
}

TEST_F(plan, a_template_that_is_never_instantiated_is_listed_but_has_no_group) {
  add_kernel("pattern");
  pass().kernels.back().is_pattern = true;
  EXPECT_EQ(make().kernels.size(), 1U);
  EXPECT_THAT(make().kernel_groups, IsEmpty());
}

} // namespace
} // namespace culprit::tool
