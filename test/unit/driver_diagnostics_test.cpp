#include "tool/support/diagnostics.h"

#include <gtest/gtest.h>

namespace culprit::tool {
namespace {

unit_result unit_with(site_status status) {
  unit_result unit;
  unit.sites.push_back({{"k.cu", 4, 11}, "trap", "k", "", status, "it is odd", "\t/* \xc3\xa9 */ die();\r"});
  return unit;
}

TEST(diagnostics, puts_the_caret_under_the_site) {
  EXPECT_EQ(describe_sites_left_alone(unit_with(site_status::left_alone), false),
            "k.cu:4:11: warning: culprit: trap left alone: it is odd\n\t/* \xc3\xa9 */ die();\n\t        ^\n");
}

TEST(diagnostics, makes_it_an_error_under_strict) {
  EXPECT_TRUE(describe_sites_left_alone(unit_with(site_status::left_alone), true).starts_with("k.cu:4:11: error: "));
}

TEST(diagnostics, is_silent_about_other_sites) {
  EXPECT_EQ(describe_sites_left_alone(unit_with(site_status::compiled_out), true), "");
  EXPECT_EQ(describe_sites_left_alone(unit_with(site_status::instrumented), true), "");
}

TEST(diagnostics, finds_the_first_error_among_warnings) {
  EXPECT_EQ(first_error("k.cu(1): warning: w\nk.cu(2): error: e\nk.cu(3): error: f\n"), "k.cu(2): error: e");
}

} // namespace
} // namespace culprit::tool
