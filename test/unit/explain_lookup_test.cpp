#include "tool/explain/explain.h"
#include "tool/explain/lookup.h"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

namespace culprit::tool {
namespace {

using culprit::detail::code_family;
using names = std::vector<std::string>;

names names_of(const code_list& codes) {
  names result;
  for (const auto* code : codes) result.emplace_back(code->name);
  return result;
}

TEST(explain, reads_numbers_as_programs_print_them) {
  EXPECT_EQ(parse_code_number("-11"), -11);
  EXPECT_EQ(parse_code_number("0x2bc"), 700);
  EXPECT_EQ(parse_code_number("0700"), 700);
  EXPECT_EQ(parse_code_number("4294967285"), -11);
  EXPECT_EQ(parse_code_number("0xFFFFFFF5"), -11);
  for (const char* text : {"", "-", "--5", "7x", "1.5", "4294967296", "-4294967285"})
    EXPECT_EQ(parse_code_number(text), std::nullopt) << text;
}

TEST(explain, a_number_matches_in_every_family) {
  EXPECT_EQ(names_of(codes_numbered(0)), (names{"cudaSuccess", "CL_SUCCESS", "CLK_SUCCESS"}));
  EXPECT_EQ(names_of(codes_numbered(-161)), names{"CLK_DEVICE_QUEUE_FULL"});
}

TEST(explain, a_prefix_picks_the_family) {
  EXPECT_EQ(names_of(codes_named("invalid_value")), (names{"cudaErrorInvalidValue", "CL_INVALID_VALUE"}));
  EXPECT_EQ(names_of(codes_named("cl_invalid_value")), names{"CL_INVALID_VALUE"});
  EXPECT_EQ(names_of(codes_named("CLK_INVALID_VALUE")), names{});
}

TEST(explain, suggests_misspelt_and_partial_names) {
  EXPECT_EQ(names_of(codes_near("CL_INVALID_VALEU")).at(0), "CL_INVALID_VALUE");
  EXPECT_EQ(names_of(codes_near("CLK_OUT_OF_RESOURCE")).at(0), "CLK_OUT_OF_RESOURCES");
  EXPECT_EQ(names_of(codes_near("misaligned")).at(0), "cudaErrorMisalignedAddress");
  EXPECT_EQ(codes_near("invalid").size(), 5U);
  EXPECT_EQ(names_of(codes_near("banana")), names{});
}

TEST(explain, an_empty_query_is_an_error) {
  std::string out;
  std::string err;
  llvm::raw_string_ostream out_stream(out);
  llvm::raw_string_ostream err_stream(err);
  EXPECT_EQ(explain(" ", out_stream, err_stream), 1);
  EXPECT_EQ(out, "");
  EXPECT_NE(err.find("needs a code's name or number"), std::string::npos);
}

TEST(code_table, families_do_not_mix) {
  EXPECT_STREQ(culprit::detail::find_code(code_family::opencl_host, -11)->name, "CL_BUILD_PROGRAM_FAILURE");
  EXPECT_EQ(culprit::detail::find_code(code_family::opencl_device, -11), nullptr);
  EXPECT_EQ(culprit::detail::find_code(code_family::opencl_host, 700), nullptr);
}

TEST(code_table, every_row_is_complete_and_fits_into_a_message) {
  std::set<std::string> seen;
  for (const code_family family : culprit::detail::code_families()) {
    for (const auto& code : culprit::detail::codes_of(family)) {
      SCOPED_TRACE(code.name);
      EXPECT_EQ(code.family, family);
      EXPECT_TRUE(seen.insert(code.name).second);
      EXPECT_EQ(names_of(codes_named(code.name)), names{code.name});
      EXPECT_FALSE(llvm::StringRef(code.meaning).empty() || llvm::StringRef(code.meaning).ends_with("."));
      EXPECT_TRUE(llvm::StringRef(code.causes).ends_with("."));
    }
  }
}

} // namespace
} // namespace culprit::tool
