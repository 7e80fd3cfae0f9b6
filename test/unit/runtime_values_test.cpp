#include "runtime/report/values.h"

#include <bit>
#include <gtest/gtest.h>

namespace culprit::runtime {
namespace {

using namespace detail;

struct pack {
  std::vector<u8> bytes;

  pack& add(value_kind kind, u64 bits) {
    bytes.push_back(kind);
    for (int shift = 0; shift < 64; shift += 8) bytes.push_back(bits >> shift);
    return *this;
  }
  pack& integer(i64 value) { return add(signed_value, value); }
  pack& real(double value) { return add(real_value, std::bit_cast<u64>(value)); }
  pack& text(std::string_view value) {
    bytes.push_back(text_value);
    bytes.insert(bytes.end(), value.begin(), value.end());
    bytes.push_back(0);
    return *this;
  }
  std::string as(std::string_view format) const { return format_message(format, bytes); }
};

TEST(values, reals_are_as_short_as_their_type_allows) {
  EXPECT_EQ(value_text(float_value, std::bit_cast<u32>(0.1F), ""), "0.1");
  EXPECT_EQ(value_text(real_value, std::bit_cast<u64>(0.1 + 0.2), ""), "0.30000000000000004");
}

TEST(values, an_enumerator_is_found_by_its_whole_value) {
  const char* names = "-1 unset\n11 eleven\n1 one";
  EXPECT_EQ(value_text(signed_value, 1, names), "one");
  EXPECT_EQ(value_text(signed_value, ~0ULL, names), "unset");
  EXPECT_EQ(value_text(unsigned_value, ~0ULL, names), "18446744073709551615");
}

TEST(formats, lengths_narrow_as_in_printf) {
  EXPECT_EQ(pack().integer(-1).integer(-1).integer(-1).integer(255).as("%x %hx %lx %hhd"),
            "ffffffff ffff ffffffffffffffff -1");
}

TEST(formats, widths_and_precisions_may_be_arguments) {
  EXPECT_EQ(pack().integer(-6).integer(2).real(1.5).as("[%*.*f]"), "[1.50  ]");
  EXPECT_EQ(pack().integer(-1).text("whole").as("%.*s"), "whole");
}

TEST(formats, a_mismatch_prints_what_there_is) {
  EXPECT_EQ(pack().real(1.5).integer(7).text("x").as("%d %s %f %d"), "1.5 7 x ?");
  EXPECT_EQ(pack().integer(16).as("%n 100%"), "16 100%");
  EXPECT_EQ(format_message("%d", std::vector<u8>{signed_value, 1, 2}), "?");
  EXPECT_EQ(format_message("%s", std::vector<u8>{text_value, 'a'}), "a");
}

TEST(sizes, large_ones_are_scaled_and_stay_exact) {
  EXPECT_EQ(bytes_text(1), "1 byte");
  EXPECT_EQ(bytes_text(3 << 19), "1.5 MiB (1572864 bytes)");
  EXPECT_EQ(bytes_text(~0ULL), "16.0 EiB (18446744073709551615 bytes)");
}

} // namespace
} // namespace culprit::runtime
