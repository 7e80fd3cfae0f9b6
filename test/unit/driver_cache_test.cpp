#include "tool/driver/cache.h"
#include "tool/driver/serialize.h"
#include "tool/support/files.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>
#include <utime.h>

namespace culprit::tool {
namespace {
using namespace std::chrono_literals;

class eviction : public testing::Test {
protected:
  void add(const std::string& entry, const std::string& inner, std::chrono::seconds age) {
    llvm::cantFail(write_file(folder() + entry + inner, std::string(100'000, 'x')));
    const std::time_t then = std::time(nullptr) - age.count();
    const utimbuf times{then, then};
    ASSERT_EQ(utime((folder() + entry).c_str(), &times), 0);
  }
  bool has(const std::string& entry) const { return llvm::sys::fs::exists(folder() + entry); }
  const std::string& folder() const { return scratch_.path(); }

private:
  scratch_folder scratch_ = llvm::cantFail(scratch_folder::create());
};

TEST_F(eviction, removes_the_oldest_until_the_rest_fit) {
  add("/units/oldest", "/deep/k.cu", 9h);
  add("/pch/older", "", 8h);
  add("/results/old", "", 7h);
  evict(folder(), 150'000, 1h);
  EXPECT_FALSE(has("/units/oldest"));
  EXPECT_FALSE(has("/pch/older"));
  EXPECT_TRUE(has("/results/old"));
}

TEST_F(eviction, spares_what_is_in_use_and_what_is_not_its_own) {
  add("/units/compiling", "/k.cu", 9h);
  add("/notes.txt", "", 9h);
  mark_used(folder() + "/units/compiling");
  evict(folder(), 0, 1h);
  EXPECT_TRUE(has("/units/compiling/k.cu"));
  EXPECT_TRUE(has("/notes.txt"));
}

TEST(serialize, keeps_bytes_that_are_not_text) {
  unit_result result;
  result.files.push_back({"gr\xf6\xdf.cu", std::string("a\0b", 3), "/o", "o"});
  result.kernels.push_back({{"k.cu", 3, 7}, "k", false, "it waits"});
  const unit_result copy = deserialize_result(serialize(result)).value();
  EXPECT_EQ(copy.files.at(0).path, result.files[0].path);
  EXPECT_EQ(copy.files.at(0).contents, result.files[0].contents);
  EXPECT_EQ(copy.kernels.at(0).where.column, 7U);
  EXPECT_FALSE(copy.kernels.at(0).survives);
}

TEST(serialize, refuses_every_truncation) {
  unit_request request;
  request.parse_args = {"-DA", "-Ib"};
  const std::string bytes = serialize(request);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(deserialize_request(bytes.substr(0, size))) << size;
  EXPECT_FALSE(deserialize_request(bytes + "x"));
  EXPECT_TRUE(deserialize_request(bytes));
}

} // namespace
} // namespace culprit::tool
