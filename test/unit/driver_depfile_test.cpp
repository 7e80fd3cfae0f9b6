#include "tool/driver/depfile.h"

#include <gtest/gtest.h>

namespace culprit::tool {
namespace {

std::string restore(llvm::StringRef text) {
  return restore_originals(text, "/my cache/u",
                           {{"src/k.cu", "", "/p/src/k.cu", "src/k.cu"},
                            {"a b/h.cuh", "", "/p/a b/h$.cuh", "a b/h$.cuh"},
                            {"culprit_unit.h", "", "", ""}});
}

TEST(depfile, names_originals_once_and_drops_generated_files) {
  EXPECT_EQ(restore("k.o : /my\\ cache/u/src/k.cu \\\n  /my\\ cache/u/src/../culprit_unit.h \\\n  src/k.cu /usr/x.h\n"),
            "k.o : src/k.cu \\\n    /usr/x.h\n");
}

TEST(depfile, escapes_what_make_would_read) {
  EXPECT_EQ(restore("k.o: /my\\ cache/u/a\\ b/h.cuh c\\#.h\n"), "k.o: a\\ b/h$$.cuh \\\n    c\\#.h\n");
}

TEST(depfile, maps_the_rules_of_mp) {
  EXPECT_EQ(restore("k.o: x.h\n\n/my\\ cache/u/src/k.cu:\n\n/my\\ cache/u/culprit_unit.h:\nx.h:"),
            "k.o: x.h\n\nsrc/k.cu:\n\nx.h:\n");
}

TEST(depfile, leaves_a_folder_with_a_longer_name_alone) {
  EXPECT_EQ(restore("k.o: /my\\ cache/u2/x.h\n"), "k.o: /my\\ cache/u2/x.h\n");
}

} // namespace
} // namespace culprit::tool
