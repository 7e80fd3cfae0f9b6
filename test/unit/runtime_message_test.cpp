#include "runtime/report/colour.h"
#include "runtime/report/report.h"
#include "runtime/report/source_line.h"

#include "culprit/detail/report_bytes.h"

#include <gmock/gmock.h>

namespace culprit::runtime {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

failure_report failed_assert() {
  failure_report report;
  report.type = "assertion_error";
  report.file = "a.cu";
  report.line = 9;
  report.function = "at";
  report.expression = "i >= 0 && i < n";
  report.failed = "i < n";
  report.source = "  assert(i >= 0 && i < n);";
  report.column = 3;
  report.values = {{"i", "4"}};
  return report;
}

std::string message_of(failure_report report) {
  wording words;
  words.headline = "assertion failed: " + report.expression;
  words.hint = "look";
  finish_report(report, words);
  return report.message;
}

caller on_host(const char* function, const char* file = "", unsigned line = 0, const char* address = "app+0x10") {
  return {function, file, line, call_side::host, address};
}

TEST(message, the_source_and_the_false_part_follow_the_headline) {
  EXPECT_THAT(message_of(failed_assert()), StartsWith("a.cu:9: assertion failed: i >= 0 && i < n\n"
                                                      "    9 | assert(i >= 0 && i < n);\n"
                                                      "      | ^\n"
                                                      "  failed: i < n\n"
                                                      "    i = 4\n"));
}

TEST(message, a_false_part_that_is_the_whole_condition_is_not_repeated) {
  failure_report report = failed_assert();
  report.failed = report.expression;
  EXPECT_THAT(message_of(report), Not(HasSubstr("  failed:")));
}

TEST(message, the_source_and_the_sides_survive_as_bytes_and_reach_the_json) {
  failure_report report = failed_assert();
  report.callers = {{"shift", "a.cu", 12, call_side::device, ""}, on_host("main", "a.cu", 20)};
  report.noticed_by = {on_host("wait")};
  const std::string bytes = detail::report_to_bytes(report);
  const std::string json = report_json(detail::report_from_bytes(bytes.data(), bytes.size()));
  EXPECT_THAT(json, HasSubstr(R"("failed":"i < n","source":"  assert(i >= 0 && i < n);","column":3,)"));
  EXPECT_THAT(json, HasSubstr(R"("callers":[{"function":"shift","file":"a.cu","line":12,"side":"device"},)"
                              R"({"function":"main","file":"a.cu","line":20,"address":"app+0x10","side":"host"}],)"
                              R"("noticed_by":[{"function":"wait","address":"app+0x10","side":"host"}])"));
}

TEST(message, frameworks_calls_are_folded) {
  failure_report report = failed_assert();
  report.callers = {{"shift", "a.cu", 12, call_side::device, ""},
                    on_host("check", "/opt/include/culprit/culprit.h", 40),
                    on_host("at::native::take", "/src/take.cu", 5),
                    on_host("operator()", "/usr/include/c++/12/bits/std_function.h", 591),
                    on_host("thrust::for_each"),
                    on_host("thrust::sort"),
                    on_host("", "", 0, "/src/libmine.so+0x20"),
                    on_host("", "", 0, "/site/torch/lib/libtorch_cpu.so+0x30"),
                    on_host("main", "", 0, "/usr/bin/python3.11+0x40")};
  EXPECT_THAT(message_of(report), HasSubstr("\n  in at, called at a.cu:12\n"
                                            "  from these host calls, innermost first:\n"
                                            "    at::native::take at /src/take.cu:5\n"
                                            "    (3 calls in the C++ library, Thrust)\n"
                                            "    /src/libmine.so+0x20\n"
                                            "    (2 calls in PyTorch, Python)\n"));
}

TEST(message, a_deep_stack_is_cut_short_and_a_single_call_is_left_out) {
  failure_report report = failed_assert();
  report.callers.assign(11, on_host("recurse", "a.cu", 30));
  EXPECT_THAT(message_of(report), HasSubstr("recurse at a.cu:30\n    and 3 more\n"));
  report.callers.resize(1);
  EXPECT_THAT(message_of(report), Not(HasSubstr("recurse")));
}

TEST(colour, the_place_the_headline_the_caret_the_false_part_and_the_hint_have_it) {
  const failure_report report = failed_assert();
  const std::string text = coloured(message_of(report), report);
  EXPECT_THAT(text, StartsWith("\033[1ma.cu:9:\033[0m \033[1;31massertion failed: i >= 0 && i < n\033[0m\n"
                               "    9 | assert(i >= 0 && i < n);\n"
                               "      | \033[1;32m^\033[0m\n"
                               "  failed: \033[1;31mi < n\033[0m\n"
                               "    i = 4\n"));
  EXPECT_THAT(text, testing::EndsWith("\n  \033[1;36mhint:\033[0m look"));
  EXPECT_EQ(coloured("a fault", {}), "\033[1;31ma fault\033[0m");
}

TEST(source_line, a_tab_or_an_escape_is_one_blank) {
  EXPECT_EQ(source_lines("\t\tif (a)\t\033f(b);\r", 123456, 11), "\n  123456 | if (a)  f(b);\n         |         ^");
}

TEST(source_line, the_caret_counts_columns_and_not_bytes) {
  // Two bytes in one column, three in two, two in none, and a byte of Latin-1.
  const std::string before = "\xc3\xa9\xe4\xb8\xad\xcc\x81\xe9 ";
  EXPECT_EQ(source_lines(before + "f();", 1, before.size() + 1), "\n    1 | " + before + "f();\n      |      ^");
}

TEST(source_line, a_long_line_is_cut_round_the_caret) {
  const std::string line = std::string(500, 'a') + "X" + std::string(500, 'b');
  EXPECT_EQ(source_lines(line, 1, 501),
            "\n    1 | ..." + line.substr(470, 120) + "...\n      | " + std::string(33, ' ') + "^");
  EXPECT_EQ(source_lines(line, 1, 1001),
            "\n    1 | ..." + line.substr(881) + "\n      | " + std::string(122, ' ') + "^");
}

TEST(source_line, an_unknown_column_has_no_caret_and_an_unknown_line_no_text) {
  for (const unsigned column : {0, 5, 99}) EXPECT_EQ(source_lines("f(); ", 1, column), "\n    1 | f();");
  EXPECT_EQ(source_lines("", 1, 1), "");
}

} // namespace
} // namespace culprit::runtime
