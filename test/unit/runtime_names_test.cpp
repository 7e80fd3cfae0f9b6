#include "runtime/support/names.h"

#include <gtest/gtest.h>

namespace culprit::runtime {
namespace {

TEST(names, an_unmangled_symbol_is_its_own_name) { EXPECT_EQ(parse_symbol("f").full, "f"); }

TEST(names, a_template_loses_its_return_type_and_parameters) {
  const function_name name = parse_symbol("_ZN2ns4walkIjLi5EEEvPT_St4pairIiiE");
  EXPECT_EQ(name.full, "ns::walk<unsigned int, 5>");
  EXPECT_EQ(name.unqualified, "walk");
  EXPECT_EQ(name.parameters, (std::vector<std::string>{"unsigned int*", "std::pair<int, int>"}));
}

TEST(names, parentheses_in_scopes_and_parameters) {
  const function_name name = parse_symbol("_ZN12_GLOBAL__N_11kEPFviiE");
  EXPECT_EQ(name.full, "(anonymous namespace)::k");
  EXPECT_EQ(name.parameters, std::vector<std::string>{"void (*)(int, int)"});
}

TEST(names, the_module_prefix_of_a_static_kernel_is_dropped) {
  EXPECT_EQ(parse_symbol("__nv_static_25__ab12_4_a_cu_cd34__Z1ki").full, "k");
}

} // namespace
} // namespace culprit::runtime
