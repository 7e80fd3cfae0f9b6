#include "tool/command_line/compiler_command.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {

bool compiler_command::has(llvm::StringRef option) const {
  return llvm::any_of(arguments, [&](const argument& a) { return !a.is_input() && a.name == option; });
}

word_list compiler_command::values(llvm::StringRef option) const {
  word_list all;
  for (const argument& a : arguments)
    if (!a.is_input() && a.name == option) llvm::append_range(all, a.values);
  return all;
}

std::string compiler_command::value(llvm::StringRef option, llvm::StringRef otherwise) const {
  const word_list all = values(option);
  return all.empty() ? otherwise.str() : all.back();
}

word_list compiler_command::inputs(argument_kind kind) const {
  word_list paths;
  for (const argument& a : arguments)
    if (a.kind == kind) paths.push_back(a.name);
  return paths;
}

bool compiler_command::relocatable() const {
  return has("device-c") || value("relocatable-device-code") == "true" || has("dlink-time-opt") || has("lto");
}

bool compiler_command::optimizes_at_link() const {
  for (const char* option : {"gpu-architecture", "generate-code", "gpu-code"})
    for (const llvm::StringRef target : values(option))
      if (target.contains("lto_")) return true;
  return has("dlink-time-opt") || has("lto");
}

word_list host_words(const compiler_command& command) {
  word_list words;
  for (const argument& a : command.arguments) {
    if (a.kind == argument_kind::unknown) llvm::append_range(words, a.words);
    if (a.kind == argument_kind::option && a.name == "compiler-options") llvm::append_range(words, a.values);
  }
  return words;
}

argument_kind kind_of_input(llvm::StringRef path, llvm::StringRef language) {
  if (language == "cu" || language == "cuda") return argument_kind::cuda_source;
  if (!language.empty() && language != "none") return argument_kind::host_source;
  const llvm::StringRef extension = path.rsplit('.').second;
  if (extension == "cu") return argument_kind::cuda_source;
  const bool is_source = llvm::is_contained({"c", "cc", "cp", "cpp", "cxx", "c++", "C"}, extension);
  return is_source ? argument_kind::host_source : argument_kind::other_input;
}

} // namespace culprit::tool
