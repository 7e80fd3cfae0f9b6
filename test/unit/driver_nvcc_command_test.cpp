#include "tool/command_line/nvcc_command.h"
#include "tool/command_line/outputs.h"
#include "tool/driver/request.h"
#include "tool/support/files.h"

#include <gmock/gmock.h>

namespace culprit::tool {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

compiler_command parse(const word_list& words, const nvcc_environment& environment = {}) {
  return llvm::cantFail(parse_nvcc_command(words, environment));
}

TEST(nvcc_command, takes_values_in_every_spelling) {
  const auto command = parse({"-Ia", "-I", "b", "-I=c", "--include-path", "d", "--include-path=e,f"});
  EXPECT_THAT(command.values("include-path"), ElementsAre("a", "b", "c", "d", "e", "f"));
}

TEST(nvcc_command, does_not_take_a_value_for_an_input) {
  const auto command = parse({"-o", "out.cu", "-include", "first.cu", "-MT", "t.cu", "-Xptxas", "-v", "real.cu"});
  EXPECT_THAT(command.inputs(argument_kind::cuda_source), ElementsAre("real.cu"));
  EXPECT_FALSE(command.has("verbose"));
}

TEST(nvcc_command, prefers_a_whole_name_to_a_letter_with_a_value) {
  const auto command = parse({"-lineinfo", "-lm", "-lto", "-Ofc", "max", "-O3", "-t4", "-march=native"});
  EXPECT_THAT(command.values("library"), ElementsAre("m"));
  EXPECT_EQ(command.value("optimize"), "3");
  EXPECT_EQ(command.value("threads"), "4");
  EXPECT_EQ(command.arguments.back().kind, argument_kind::unknown);
}

TEST(nvcc_command, splits_lists_as_nvcc_does) {
  const auto command =
      parse({"-DA=1,B=2", R"(-DC="x,y")", R"(-DD=a\,b)", R"(-I"p,q")", "-Xcompiler", R"(-g -O2,"-DW=1,2")"});
  EXPECT_THAT(command.values("define-macro"), ElementsAre("A=1", "B=2", R"(C="x,y")", "D=a,b"));
  EXPECT_THAT(command.values("include-path"), ElementsAre("p,q"));
  EXPECT_THAT(command.values("compiler-options"), ElementsAre("-g", "-O2", "-DW=1,2"));
}

TEST(nvcc_command, quotes_items_so_that_they_come_back_whole) {
  for (const std::string text : {"plain", "a b,c", "a;b(c)", "gr\xf6\xdf"})
    EXPECT_THAT(parse({"-Xlinker", nvcc_shell_item(text)}).values("linker-options"), ElementsAre(text));
  EXPECT_THAT(parse({"-I" + nvcc_list_item("a b,c")}).values("include-path"), ElementsAre("a b,c"));
  EXPECT_FALSE(nvcc_can_quote("it's $HOME"));
}

TEST(nvcc_command, applies_x_to_every_input) {
  EXPECT_THAT(parse({"a.cpp", "-x", "cu", "b.c"}).inputs(argument_kind::cuda_source), ElementsAre("a.cpp", "b.c"));
  EXPECT_THAT(parse({"a.cu", "--x=c++"}).inputs(argument_kind::host_source), ElementsAre("a.cu"));
  EXPECT_THAT(parse({"a.cu", "b.cpp", "c.o"}).inputs(argument_kind::other_input), ElementsAre("c.o"));
}

TEST(nvcc_command, knows_where_it_stops) {
  EXPECT_EQ(parse({"a.cu", "-MD"}).last_phase, phase::link);
  EXPECT_EQ(parse({"-dc", "a.cu"}).last_phase, phase::object);
  EXPECT_EQ(parse({"-ptx", "a.cu"}).last_phase, phase::intermediate);
  EXPECT_EQ(parse({"-dlink", "a.o"}).last_phase, phase::device_link);
  EXPECT_EQ(parse({"-lib", "a.cu"}).last_phase, phase::archive);
  for (const char* option : {"-E", "-M", "-MM", "-optix-ir", "--dryrun"})
    EXPECT_EQ(parse({option, "-c", "a.cu"}).last_phase, phase::other) << option;
}

TEST(nvcc_command, puts_the_environment_round_the_words) {
  const auto command = parse({"-DMIDDLE"}, {"-DFIRST", R"(-DLAST="a b" -rdc=true)"});
  EXPECT_THAT(command.values("define-macro"), ElementsAre("FIRST", "MIDDLE", R"(LAST="a b")"));
  EXPECT_TRUE(command.relocatable());
  EXPECT_EQ(command.arguments[0].index, std::nullopt);
  EXPECT_EQ(command.arguments[1].index, 0U);
}

TEST(nvcc_command, names_an_option_that_lacks_its_value) {
  EXPECT_EQ(llvm::toString(parse_nvcc_command({"a.cu", "-o"}).takeError()), "the option '-o' needs a value");
}

TEST(nvcc_command, finds_its_outputs) {
  EXPECT_THAT(output_paths(parse({"-c", "src/a.cu", "b.cpp", "-odir", "out"})), ElementsAre("out/a.o", "out/b.o"));
  EXPECT_THAT(output_paths(parse({"-ptx", "src/a.cu"})), ElementsAre("a.ptx"));
  EXPECT_THAT(output_paths(parse({"a.cu"})), ElementsAre("a.out"));
  EXPECT_THAT(depfile_paths(parse({"-c", "a.cu"})), IsEmpty());
  EXPECT_THAT(depfile_paths(parse({"-c", "-MD", "src/a.cu", "b.cu"})), ElementsAre("a.d", "b.d"));
  EXPECT_THAT(depfile_paths(parse({"-c", "-MMD", "a.cu", "-o", "out/x.o"})), ElementsAre("out/x.d"));
  EXPECT_THAT(depfile_paths(parse({"-c", "-MD", "-MF", "deps", "a.cu", "-o", "x.o"})), ElementsAre("deps"));
  EXPECT_THAT(depfile_paths(parse({"-c", "a.cu", "-Xcompiler", "-MD,-MF,host.d"})), ElementsAre("host.d"));
}

TEST(nvcc_command, tells_the_parse_what_defines_macros_and_nothing_else) {
  const unit_request request =
      describe_parse(parse({"-DA", "-isystem=sys", "-UA", "-O2", "-std=c++20", "--expt-extended-lambda", "-dc", "-G",
                            "--default-stream", "per-thread", "-Xcompiler", "-fopenmp,-Wall,-I,host,-Wp\\,-DP"}));
  EXPECT_THAT(request.parse_args, ElementsAre("-fopenmp", "-Ihost", "-DP", "-DA", "-isystem", "sys", "-UA", "-O2"));
  EXPECT_EQ(request.standard, "c++20");
  EXPECT_TRUE(request.extended_lambda && request.relocatable && request.device_debug && request.per_thread_stream);
  EXPECT_FALSE(request.relaxed_constexpr);
}

class options_file : public testing::Test {
protected:
  void write(const std::string& name, llvm::StringRef text) {
    llvm::cantFail(write_file(folder_.path() + "/" + name, text));
  }
  llvm::Expected<compiler_command> read(const std::string& name) {
    return parse_nvcc_command({"-DBEFORE", "--options-file", name, "-DAFTER"}, {}, folder_.path());
  }

private:
  scratch_folder folder_ = llvm::cantFail(scratch_folder::create());
};

TEST_F(options_file, nests_in_order) {
  write("outer", "-I\"a b\"\n-optf inner\r\nk.cu");
  write("inner", R"(-DX=1\ 2 -DS=\\\"s\\\")");
  const compiler_command command = llvm::cantFail(read("outer"));
  EXPECT_THAT(command.values("include-path"), ElementsAre("a b"));
  EXPECT_THAT(command.values("define-macro"), ElementsAre("BEFORE", "X=1 2", R"(S="s")", "AFTER"));
  EXPECT_THAT(command.inputs(argument_kind::cuda_source), ElementsAre("k.cu"));
}

TEST_F(options_file, is_named_when_it_is_bad) {
  write("loop", "-optf loop");
  write("open", "-I\"a");
  EXPECT_THAT(llvm::toString(read("loop").takeError()), HasSubstr("'loop' includes itself"));
  EXPECT_THAT(llvm::toString(read("open").takeError()), HasSubstr("'open' has a quote that is not closed"));
  EXPECT_THAT(llvm::toString(read("absent").takeError()), HasSubstr("absent': No such file"));
}

} // namespace
} // namespace culprit::tool
