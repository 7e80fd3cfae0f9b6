#include "runtime/report/report.h"

#include <gtest/gtest.h>

namespace culprit::runtime {
namespace {

std::string quoted(const std::string& text) {
  failure_report report;
  report.message = text;
  const std::string line = report_json(report);
  const size_t start = line.find("message\":") + 9;
  return line.substr(start, line.rfind(",\"context_alive") - start);
}

TEST(json, what_is_unknown_is_left_out_and_zero_is_not) {
  failure_report report;
  report.type = "bounds_error";
  report.index = -1;
  report.extent = 0;
  EXPECT_EQ(report_json(report), R"({"version":1,"type":"bounds_error","context_alive":true,"index":-1,"extent":0})");
}

TEST(json, text_stays_on_one_line) { EXPECT_EQ(quoted("\"a\\\n\t"), R"("\"a\\\n\u0009")"); }

TEST(json, bytes_that_are_not_utf8_are_read_as_latin1) {
  EXPECT_EQ(quoted("\xc3\xa9\xf0\x9f\x98\x80"), "\"\xc3\xa9\xf0\x9f\x98\x80\"");
  EXPECT_EQ(quoted("\xe9!\xc3"), R"("\u00e9!\u00c3")");
  EXPECT_EQ(quoted("\xed\xa0\x80"), R"("\u00ed\u00a0\u0080")");
}

} // namespace
} // namespace culprit::runtime
