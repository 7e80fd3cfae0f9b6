#include "tool/driver/link.h"

#include "tool/command_line/nvcc_command.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {
namespace {

/// From cmake/link_options.cmake, which CMake's package and pkg-config's file share.
word_list linker_options() {
  return {
#include "linker_options.inc"
  };
}

/// Everything on the command line that may be a library, as the linker would spell it.
word_list named_libraries(const compiler_command& command) {
  word_list libraries = command.inputs(argument_kind::other_input);
  llvm::append_range(libraries, command.values("linker-options"));
  for (const std::string& name : command.values("library")) libraries.push_back("-l" + name);
  return libraries;
}

/// `cudart_static` for `-lcudart_static`, `-l:libcudart_static.a` and `lib64/libcudart_static.a`.
llvm::StringRef library_name(llvm::StringRef word) {
  if (!word.consume_front("-l:") && word.consume_front("-l")) return word;
  llvm::StringRef file = llvm::sys::path::filename(word);
  return !word.starts_with("-") && file.consume_front("lib") ? file.split('.').first : "";
}

word_list through_compiler(const word_list& options, bool is_nvcc) {
  word_list words;
  for (const std::string& option : options)
    llvm::append_values(words, "-Xlinker", is_nvcc ? nvcc_shell_item(option) : option);
  return words;
}

} // namespace

word_list runtime_link_words(const invocation& call, const std::string& runtime_library) {
  const word_list libraries = named_libraries(call.command);
  word_list options = linker_options();
  const bool has_runtime =
      llvm::any_of(libraries, [](const std::string& word) { return library_name(word) == "culprit"; });
  if (has_runtime && llvm::is_contained(libraries, options.front())) return {};

  options.push_back(runtime_library);
  // Once the program's calls are wrapped, the linker may have found no use for cudart at its first mention.
  for (const std::string& word : libraries)
    if (llvm::is_contained({"cudart", "cudart_static"}, library_name(word))) options.push_back(word);

  llvm::append_values(options, "--push-state", "--as-needed");
  const bool is_nvcc = call.family == compiler_family::nvcc;
  const llvm::StringRef driver = llvm::sys::path::filename(call.program.back());
  const bool links_cxx =
      is_nvcc || driver.contains("++") || driver.contains("xx") || driver.contains("px") || driver.contains("CC");
  if (!links_cxx) llvm::append_values(options, "-lstdc++", "-lm");
  llvm::append_values(options, "-ldl", "-lpthread", "--pop-state");
  return through_compiler(options, is_nvcc);
}

word_list standalone_link_words(const std::string& runtime_library) {
  word_list options = linker_options();
  // Whole, because the objects that need it may come later.
  llvm::append_values(options, "--push-state", "--whole-archive", runtime_library, "--pop-state");
  word_list words = through_compiler(options, false);
  llvm::append_values(words, "-ldl", "-lpthread");
  return words;
}

} // namespace culprit::tool
