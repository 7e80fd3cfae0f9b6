#include "tool/scan/raw_text.h"

#include <gtest/gtest.h>

namespace culprit::tool {
namespace {

std::string patched(std::string text) {
  patch_dialect(text);
  return text;
}

TEST(dialect, patches_move_no_other_byte) {
  EXPECT_EQ(patched("k << <1, 2>> >(x);"), "k <<< 1, 2>>> (x);");
  EXPECT_EQ(patched("k<<<{1, 2}, f({3})>>>();"), "k<<<(1, 2), f({3})>>>();");
  EXPECT_EQ(patched(R"(asm("mov %0, %laneid, %%clock;" : "=r"(a % b));)"),
            R"(asm("mov %0, _laneid, %%clock;" : "=r"(a % b));)");
}

TEST(dialect, look_alikes_are_untouched) {
  for (const char* text : {"operator<< <T>(a, b);", "a<b<c<int> > > x;", "// k << <1, 1>> >()", "\"<< <\""})
    EXPECT_EQ(patched(text), text);
}

TEST(exemptions, a_marker_covers_its_line_or_a_region) {
  const exempt_lines lines("a; // culprit: off\nb;\n// culprit: off\nc;\n// culprit: on\nd; // culprit: offer\n");
  EXPECT_TRUE(lines.contains(1) && lines.contains(4));
  EXPECT_FALSE(lines.contains(2) || lines.contains(6));
}

TEST(architectures, thresholds_are_enough_until_the_number_is_computed_with) {
  architecture_use use;
  find_architecture_use("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800\n#endif\n", use);
  EXPECT_EQ(use.thresholds, std::set<int>{800});
  EXPECT_FALSE(use.tells_all_apart);
  find_architecture_use("int major = __CUDA_ARCH__ / 100;", use);
  EXPECT_TRUE(use.tells_all_apart);
}

TEST(site_tokens, comments_and_other_uses_of_a_name_are_skipped) {
  EXPECT_EQ(find_site_tokens("{ assert(a); k<<<1, 1>>>(); int assert; /* __trap() */ }"),
            (std::vector<unsigned>{2, 14}));
}

TEST(expressions, split_at_the_one_operator_outside_brackets) {
  using sides = std::pair<std::string, std::string>;
  EXPECT_EQ(split_at_operator("((a[i < 2])  < /* limit */ n && \"why\")", "<"), sides("a[i < 2]", "n"));
  EXPECT_EQ(split_at_operator("f<1>() < n", "<"), std::nullopt);
  EXPECT_EQ(tidy_expression("(a)\n+ (b)"), "(a) + (b)");
}

} // namespace
} // namespace culprit::tool
