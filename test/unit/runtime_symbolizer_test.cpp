#include "runtime/report/symbolizer.h"
#include "runtime/support/child_process.h"

#include <gtest/gtest.h>

namespace culprit::runtime {
namespace {

std::string text_of(const calls_by_offset& found) {
  std::string text;
  for (const auto& [offset, calls] : found)
    for (const caller& call : calls)
      text += std::to_string(offset) + "|" + call.function + "|" + call.file + "|" + std::to_string(call.line) + "\n";
  return text;
}

TEST(addr2line, inlined_calls_share_an_offset_and_what_is_unknown_is_empty) {
  EXPECT_EQ(text_of(parse_addr2line("0x0010\n_Z5inneri\n/a b/c:d.cu:7 (discriminator 2)\nmain\n/e.cu:9\n"
                                    "0x0020\n??\n??:0\n0x0030\nbare\nf.cu:?\n0x0000\n??\n??:0\n")),
            "16|inner|/a b/c:d.cu|7\n16|main|/e.cu|9\n32|||0\n48|bare||0\n");
}

TEST(addr2line, an_answer_that_may_be_cut_short_is_dropped) {
  EXPECT_EQ(text_of(parse_addr2line("0x10\nf\na.cu:7\n0x20\ng\na.cu:1")), "16|f|a.cu|7\n");
}

TEST(child_process, words_reach_it_as_they_are) {
  EXPECT_EQ(output_of({"printf", "[%s]", "a b", "$(c)'\""}, 600s), "[a b][$(c)'\"]");
}

TEST(child_process, one_that_is_missing_or_never_ends_has_no_output) {
  EXPECT_EQ(output_of({"/nowhere/addr2line"}, 600s), std::nullopt);
  EXPECT_EQ(output_of({"yes"}, 10ms), std::nullopt);
}

} // namespace
} // namespace culprit::runtime
