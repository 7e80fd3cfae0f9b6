#include "tool/emit/edits.h"

#include <gtest/gtest.h>

namespace culprit::tool {
namespace {

std::string applied(const home_edits& edits, const std::string& text) {
  return edits.apply(0, text.size(), [&](unsigned begin, unsigned end) { return text.substr(begin, end - begin); });
}

TEST(edits, wraps_nest_whatever_their_order_and_equal_ones_count_once) {
  home_edits edits;
  edits.wrap(1, 2, "<", ">");
  edits.wrap(0, 1, "(", ")");
  edits.wrap(0, 2, "[", "]");
  edits.wrap(0, 1, "(", ")");
  EXPECT_EQ(applied(edits, "+-"), "[(+)<->]");
}

TEST(edits, words_do_not_run_together) {
  home_edits edits;
  edits.wrap(6, 9, "check(", ")");
  EXPECT_EQ(applied(edits, "return(a);"), "return check((a));");
}

TEST(edits, a_replacement_may_repeat_but_not_overlap) {
  home_edits edits;
  ASSERT_TRUE(edits.replace(2, 4, "*"));
  EXPECT_TRUE(edits.replace(2, 4, "*"));
  EXPECT_TRUE(edits.replace(4, 5, "/"));
  EXPECT_EQ(applied(edits, "012345"), "01*/5");
  EXPECT_FALSE(edits.replace(2, 4, "+"));
  EXPECT_FALSE(edits.replace(1, 3, "+"));
}

} // namespace
} // namespace culprit::tool
