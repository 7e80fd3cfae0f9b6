#include "tool/sim/translate.h"

#include <gmock/gmock.h>

namespace culprit::tool::sim {
namespace {

using testing::HasSubstr;
using testing::Not;

ptx::module parsed(const std::string& text) {
  llvm::Expected<ptx::module> module = ptx::parse(text);
  if (module) return std::move(*module);
  ADD_FAILURE() << llvm::toString(module.takeError());
  return {};
}

/// The translation of a kernel with this body. File 2 is a library's.
std::string translated(const std::string& body) {
  const ptx::module module = parsed(".entry k() { .reg .b32 %r<4>; .reg .f32 %f<4>;\n.loc 1 7 1\n" + body +
                                    "\n}\n.file 1 \"/src/a.cu\"\n.file 2 \"/cuda/b.h\"\n");
  const exemption_reader exempts_nothing = [](llvm::StringRef) { return [](unsigned) { return false; }; };
  return translate(module, {0, "", {2}, "/src", 13, false, false, exempts_nothing}).source;
}

TEST(ptx, reads_initial_values_and_the_addresses_in_them) {
  const ptx::module module = parsed(".global .align 2 .u16 a[4] = {1, -2};\n"
                                    ".global .u8 p[3] = {7, 0xFF(generic(a)+2), 0xFF00(generic(a)+2)};");
  ASSERT_EQ(module.variables.size(), 2U);
  EXPECT_EQ(module.variables[0].size, 8U);
  EXPECT_EQ(module.variables[0].bytes, std::string("\1\0\xfe\xff", 4));
  ASSERT_EQ(module.variables[1].relocations.size(), 2U);
  const ptx::relocation& high = module.variables[1].relocations[1];
  EXPECT_EQ(std::tie(high.target, high.offset, high.addend, high.first, high.size), std::tuple("a", 2U, 2, 1U, 1U));
}

TEST(ptx, unescapes_file_names) { EXPECT_EQ(parsed(R"(.file 3 "a b/\303\266\\.cu")").files[3], "a b/\303\266\\.cu"); }

TEST(ptx, names_the_line_that_it_cannot_read) {
  llvm::Expected<ptx::module> module = ptx::parse(".version 9.0\n/* two\nlines */\n.global .texref t;");
  ASSERT_FALSE(module);
  EXPECT_THAT(llvm::toString(module.takeError()), HasSubstr("line 4 of the PTX: unexpected '.texref'"));
}

TEST(ptx, fails_on_text_that_is_cut_short) {
  const std::string whole = ".entry k(.param .u32 n) .maxntid 8, 1 { .reg .b32 %r<2>; @!%p ld.u32 %r1, [n+4]; }";
  for (std::size_t size = 1; size < whole.size(); ++size) {
    llvm::Expected<ptx::module> module = ptx::parse(llvm::StringRef(whole).take_front(size));
    EXPECT_FALSE(module) << size;
    llvm::consumeError(module.takeError());
  }
}

TEST(translate, accepts_a_label_that_two_scopes_share) {
  EXPECT_THAT(translated("{ again: bra again; } { bra again; again: ret; }"), Not(HasSubstr("call_unsupported")));
}

TEST(translate, refuses_what_it_does_not_know_rather_than_ignoring_it) {
  EXPECT_THAT(translated("elect.sync %r1, -1;"), HasSubstr("\"the PTX instruction elect.sync\""));
  EXPECT_THAT(translated("max.NaN.f32 %f1, %f2, %f3;"), HasSubstr("\"the PTX instruction max.NaN.f32\""));
  EXPECT_THAT(translated("add.s32 %r1, %r2;"), HasSubstr("\"the PTX instruction add.s32\""));
  EXPECT_THAT(translated("mov.u32 %r1, %pm0;"), HasSubstr("\"the PTX operand %pm0\""));
}

TEST(translate, places_library_code_at_the_line_that_calls_it) {
  EXPECT_THAT(translated(".loc 1 9 3\n.loc 2 100 1, function_name f, inlined_at 1 9 3\nld.global.u32 %r1, [%r0];"),
              HasSubstr("lines[] = {\n{ \"a.cu\", \"\", 9, false, false }\n}"));
}

TEST(translate, links_only_with_the_simulator_for_its_own_toolkit) {
  EXPECT_THAT(translated("ret;"), HasSubstr("add_translation_for_cuda<13>"));
}

} // namespace
} // namespace culprit::tool::sim
