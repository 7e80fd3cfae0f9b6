#include "tool/command_line/nvcc_command.h"
#include "tool/driver/edit_command.h"
#include "tool/support/shell.h"

#include <gmock/gmock.h>

namespace culprit::tool {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const installation parts{"/p", "/p/bin/culprit", "/p/include", "/p/lib", "/p/lib/culprit/clang", "id"};

invocation call(llvm::StringRef line) {
  const word_list words = split_shell_words(line);
  return llvm::cantFail(parse_invocation(words, find_compiler(words).value(), "/project"));
}

replacement stand_in(const std::string& source) {
  static const unit_result unit = [] {
    unit_result result;
    result.files.push_back({"k.cu", "", "/project/k.cu", "k.cu"});
    return result;
  }();
  return {source, "/cache", &unit};
}

std::string edited(llvm::StringRef line, const std::vector<replacement>& replaced = {}) {
  return join_shell_words(edit_command(call(line), replaced, parts).words);
}

TEST(edit_command, knows_compilers_by_name) {
  EXPECT_EQ(family_of("/opt/cuda-12.9/bin/nvcc"), compiler_family::nvcc);
  EXPECT_EQ(family_of("clang++-22"), compiler_family::clang);
  EXPECT_EQ(family_of("x86_64-conda-linux-gnu-g++"), compiler_family::other_host);
  EXPECT_EQ(family_of("clang-tidy-22"), std::nullopt);
  EXPECT_EQ(find_compiler({"env", "CXX=/bin/g++", "ccache", "nvcc", "-ccbin", "g++"}), 3U);
}

TEST(edit_command, replaces_the_source_and_nothing_that_looks_like_it) {
  EXPECT_THAT(edited("ccache nvcc -c -MT k.cu --new-option k.cu", {stand_in("k.cu")}),
              StartsWith("ccache nvcc -c -MT k.cu --new-option /cache/k.cu -I/p/include"));
}

TEST(edit_command, keeps_the_original_name_of_the_unit) {
  EXPECT_THAT(edited("nvcc -c k.cu", {stand_in("k.cu")}), HasSubstr("--orig_src_path_name=/project/k.cu"));
  EXPECT_THAT(edited("nvcc -c k.cu other.cu", {stand_in("k.cu")}), Not(HasSubstr("--orig_src")));
  EXPECT_THAT(edited("clang++ -g -c k.cu", {stand_in("k.cu")}), HasSubstr("-fdebug-prefix-map=/cache/k.cu=k.cu"));
}

TEST(edit_command, spells_out_a_source_that_came_from_the_environment) {
  invocation appended = call("nvcc");
  appended.command = llvm::cantFail(parse_nvcc_command({"-c"}, {"-DA", "k.cu"}));
  const process result = edit_command(appended, stand_in("k.cu"), parts);
  EXPECT_THAT(join_shell_words(result.words), StartsWith("nvcc -DA -c /cache/k.cu "));
  EXPECT_THAT(result.unset, Contains("NVCC_APPEND_FLAGS"));
}

TEST(edit_command, adds_the_runtime_only_to_a_link) {
  for (const char* line : {"nvcc a.o", "nvcc -shared a.o", "g++ a.o -o app", "gcc a.c"})
    EXPECT_THAT(edited(line), testing::AllOf(HasSubstr("--wrap=cudaLaunchKernel "), HasSubstr("/p/lib/libculprit.a")));
  for (const char* line : {"nvcc -dlink a.o", "nvcc -lib a.o", "g++ -r a.o", "nvcc --version", "g++ -v"})
    EXPECT_EQ(edited(line), line);
  for (const char* line : {"g++ -c a.cpp", "nvcc -E a.cu", "g++ -x c++-header a.h"})
    EXPECT_EQ(edited(line), std::string(line) + " -I/p/include");
}

TEST(edit_command, adds_the_runtime_once) {
  const std::string once = edited("g++ a.o");
  EXPECT_EQ(edited(once), once);
}

TEST(edit_command, repeats_cudart_after_the_runtime) {
  EXPECT_THAT(edited("g++ a.o -lcudart -lz"), HasSubstr("libculprit.a -Xlinker -lcudart -Xlinker --push-state"));
  EXPECT_THAT(edited("g++ a.o /c/libcudart_static.a"), HasSubstr("libculprit.a -Xlinker /c/libcudart_static.a"));
}

TEST(edit_command, gives_a_c_compiler_the_cxx_library) {
  EXPECT_THAT(edited("cc a.o"), HasSubstr("-lstdc++"));
  EXPECT_THAT(edited("c++ a.o"), Not(HasSubstr("-lstdc++")));
}

TEST(edit_command, follows_gccs_x_from_left_to_right) {
  const compiler_command command = call("clang++ a.cpp -x cuda b.cpp -x none c.cpp d.cu -Xclang e.cu").command;
  EXPECT_THAT(command.inputs(argument_kind::cuda_source), testing::ElementsAre("b.cpp", "d.cu"));
}

TEST(edit_command, makes_a_trial_that_writes_only_its_object) {
  const process trial = trial_command(call("ccache nvcc -DA -MD -MF x.d k.cu b.cu c.o -lm -o app"), "k.cu",
                                      stand_in("k.cu").path(), parts, "/t.o", trial_scope::whole);
  EXPECT_EQ(join_shell_words(trial.words), "nvcc -DA /cache/k.cu -c -I/p/include -o /t.o");
}

} // namespace
} // namespace culprit::tool
