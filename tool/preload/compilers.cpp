// Replaces a compiler that a checked build has started with `culprit COMPILER ARGS...`, before the compiler's own code runs. So it
// does not matter by which path, or through which script, the build names its compilers, and nothing that it stores names culprit.
#include "common/checked_build.h"
#include "common/compiler_names.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <sys/auxv.h>

namespace culprit::checked_build {
namespace {

/// culprit must come before these. After them, they would hand out an unchecked object from their cache.
bool is_compiler_launcher(std::string_view program) {
  return is_among(file_name_of(program), {"ccache", "sccache", "distcc", "icecc"});
}

bool is_named_by_a_probe(std::string_view text) {
  const auto is_in_text = [&](std::string_view sign) { return text.find(sign) != text.npos; };
  return std::ranges::any_of(std::initializer_list<std::string_view>{"/CMakeFiles/CMakeScratch/",
                                                                     "/CMakeFiles/CMakeTmp", "CompilerId",
                                                                     "__cmake_determine_cuda", "meson-private"},
                             is_in_text) ||
         text.starts_with("conftest.");
}

/// CMake, Meson and Autoconf try a compiler out, and store what they see of its links. That must not include the runtime.
bool is_probe(std::span<char*> words) {
  char directory[PATH_MAX];
  const auto is_file_of_a_probe = [](std::string_view word) {
    return !word.starts_with('-') && is_named_by_a_probe(word);
  };
  return (getcwd(directory, sizeof directory) && is_named_by_a_probe(directory)) ||
         std::ranges::any_of(words, is_file_of_a_probe);
}

/// glibc gives a library's constructors the arguments of main().
[[gnu::constructor]] void start_launcher(int count, char** words) {
  char* const tool = std::getenv(tool_variable);
  if (!tool || count < 2 || !(family_of(words[0]) || is_compiler_launcher(words[0]))) return;
  if (is_probe({words + 1, words + count})) return;

  // The first word may be a bare name that the PATH would not lead to.
  auto* const path = reinterpret_cast<char*>(getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
  if (auto** const command = static_cast<char**>(std::calloc(count + 2, sizeof(char*)))) {
    command[0] = tool;
    command[1] = file_name_of(path) == file_name_of(words[0]) ? path : words[0];
    std::copy(words + 1, words + count, command + 2);
    execv(tool, command);
  }
  std::fprintf(stderr, "culprit: error: cannot run '%s': %m\n", tool);
  _exit(1);
}

} // namespace
} // namespace culprit::checked_build
