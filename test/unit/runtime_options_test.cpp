#include "runtime/support/options.h"

#include <gtest/gtest.h>

// The options are the process's, so each test has some of its own.
namespace culprit::runtime {
namespace {

TEST(options, a_lower_layer_never_overrides_a_higher_one) {
  ASSERT_EQ(set_options(option_layer::environment, "wait=2.5"), "");
  ASSERT_EQ(set_options(option_layer::compiled_in, ":wait=7::hang_timeout=0:"), "");
  EXPECT_EQ(seconds_option(option_id::wait).count(), 2.5);
  EXPECT_EQ(seconds_option(option_id::hang_timeout).count(), 0);
  ASSERT_EQ(set_options(option_layer::configured, "wait=3"), "");
  EXPECT_EQ(seconds_option(option_id::wait).count(), 3);
}

TEST(options, one_bad_setting_rejects_them_all) {
  for (const std::string bad : {"wait=-1", "wait=nan", "wait=1s", "seed=-1", "devices=0", "devices=65", "check",
                                "check=", "report", "Check=sync", "=1"}) {
    EXPECT_NE(set_options(option_layer::configured, "seed=9:" + bad), "") << bad;
    EXPECT_EQ(whole_option(option_id::seed), 0U) << bad;
  }
}

TEST(options, the_report_path_is_made_absolute_and_can_be_cleared) {
  ASSERT_EQ(set_options(option_layer::configured, "report=a=b.json"), "");
  EXPECT_TRUE(report_path().starts_with('/') && report_path().ends_with("/a=b.json"));
  ASSERT_EQ(set_options(option_layer::configured, "report="), "");
  EXPECT_EQ(report_path(), "");
}

} // namespace
} // namespace culprit::runtime
