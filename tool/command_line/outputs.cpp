#include "tool/command_line/outputs.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {
namespace {

std::string in_output_directory(const compiler_command& command, const llvm::Twine& name) {
  const std::string directory = command.value("output-directory");
  return directory.empty() ? name.str() : (directory + "/" + name).str();
}

word_list named_after_sources(const compiler_command& command, llvm::StringRef extension) {
  word_list paths;
  for (const argument& a : command.arguments)
    if (a.kind == argument_kind::cuda_source || a.kind == argument_kind::host_source)
      paths.push_back(in_output_directory(command, llvm::sys::path::stem(a.name) + "." + extension));
  return paths;
}

} // namespace

word_list output_paths(const compiler_command& command) {
  if (command.has("output-file")) return {command.value("output-file")};
  if (command.last_phase == phase::link) return {in_output_directory(command, "a.out")};
  if (command.last_phase == phase::archive) return {in_output_directory(command, "a.a")};
  if (command.last_phase == phase::device_link) return {in_output_directory(command, "a_dlink.o")};
  for (const char* kind : {"ptx", "cubin", "fatbin", "ltoir"})
    if (command.has(kind)) return named_after_sources(command, kind);
  return named_after_sources(command, command.has("cuda") ? "cu.cpp.ii" : command.has("assembly") ? "s" : "o");
}

word_list depfile_paths(const compiler_command& command) {
  word_list paths;
  const word_list words = host_words(command);
  for (auto at = words.begin(); at != words.end(); ++at) {
    llvm::StringRef word = *at;
    if (word == "-MF" && at + 1 != words.end())
      paths.push_back(*++at);
    else if (word.consume_front("-MF") || word.consume_front("-Wp,-MD,") || word.consume_front("-Wp,-MMD,"))
      paths.push_back(word.split(',').first.str());
  }
  if (!command.has("generate-dependencies-with-compile") &&
      !command.has("generate-nonsystem-dependencies-with-compile"))
    return paths;

  if (command.has("dependency-output")) {
    paths.push_back(command.value("dependency-output"));
  } else if (command.has("output-file")) {
    llvm::SmallString<128> path(command.value("output-file"));
    llvm::sys::path::replace_extension(path, "d");
    paths.emplace_back(path);
  } else {
    llvm::append_range(paths, named_after_sources(command, "d"));
  }
  return paths;
}

} // namespace culprit::tool
