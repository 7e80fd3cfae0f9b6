#include "tool/ptx/inline_assembly.h"

#include <gmock/gmock.h>

namespace culprit::tool::ptx {
namespace {

using testing::ElementsAre;

std::vector<effect> effects_of(llvm::StringRef text) {
  std::vector<effect> effects;
  for (const instruction& read : read_inline_assembly(text)) effects.push_back(read.does);
  return effects;
}

TEST(inline_assembly, qualifiers_come_in_any_order) {
  for (const char* load : {"ld.volatile.global.u32", "ld.global.volatile.u32", "ld.global.sys.acquire.u32"})
    EXPECT_TRUE(read_inline_assembly(load + std::string(" %0, [%1];")).at(0).is_fresh) << load;
  EXPECT_FALSE(read_inline_assembly("ld.global.nc.u32 %0, [%1];").at(0).is_fresh);
  EXPECT_THAT(effects_of("barrier.aligned.sync 1, 64; barrier.sync.aligned 1, 64;"),
              ElementsAre(effect::counted_barrier, effect::counted_barrier));
}

TEST(inline_assembly, a_barrier_is_counted_only_if_it_has_a_count) {
  EXPECT_THAT(effects_of("bar.sync 0; bar.red.popc.u32 %0, 0, p; bar.warp.sync -1;"),
              ElementsAre(effect::barrier, effect::barrier, effect::barrier));
  EXPECT_THAT(effects_of("bar.red.popc.u32 %0, 0, 64, p;"), ElementsAre(effect::counted_barrier));
}

TEST(inline_assembly, only_instructions_count) {
  EXPECT_THAT(effects_of("{ .reg .pred p; // mma.sync\n again%=: @!p add.s32 %0, %0, 1; /* bra again; */ }"),
              ElementsAre(effect::none));
}

TEST(inline_assembly, a_plain_trap_may_have_comments_but_no_predicate) {
  for (const char* text : {"trap;", "{ trap; } // fatal", "/* why */ trap"}) EXPECT_TRUE(is_plain_trap(text)) << text;
  for (const char* text : {"@p trap;", "membar.gl; trap;", "// trap;"}) EXPECT_FALSE(is_plain_trap(text)) << text;
}

TEST(inline_assembly, what_is_not_known_is_not_harmless) {
  EXPECT_THAT(effects_of("tomorrow.sync %0;"), ElementsAre(effect::unknown));
}

TEST(inline_assembly, the_operands_of_an_address_are_listed) {
  EXPECT_THAT(read_inline_assembly("cp.async.ca.shared.global [%0], [%2 + 4], %1;").at(0).address_operands,
              ElementsAre(0, 2));
  EXPECT_TRUE(read_inline_assembly("st.u32 [own], %0;").at(0).has_computed_address);
}

} // namespace
} // namespace culprit::tool::ptx
