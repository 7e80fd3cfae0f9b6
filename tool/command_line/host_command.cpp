#include "tool/command_line/host_command.h"

#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

namespace culprit::tool {
namespace {

enum class takes : std::uint8_t { nothing, next_word, joined, either };
using enum takes;

struct option_traits {
  llvm::StringRef spelling;
  takes form;
  /// Empty where all that matters is that the next word is no input.
  llvm::StringRef name = "";
  phase stops_at = phase::link;
};

/// The first match wins.
constexpr option_traits options[] = {
    {"-c", nothing, "compile", phase::object},
    {"-S", nothing, "assembly", phase::intermediate},
    {"-r", nothing, "relocatable-link", phase::archive},
    {"-E", nothing, "preprocess", phase::other},
    {"-M", nothing, "generate-dependencies", phase::other},
    {"-MM", nothing, "generate-nonsystem-dependencies", phase::other},
    {"-fsyntax-only", nothing, "syntax-only", phase::other},
    {"-###", nothing, "dryrun", phase::other},
    {"--version", nothing, "version", phase::other},
    {"--help", nothing, "help", phase::other},
    {"-MD", nothing, "generate-dependencies-with-compile"},
    {"-MMD", nothing, "generate-nonsystem-dependencies-with-compile"},
    {"-MP", nothing, "generate-dependency-targets"},
    {"-MF", either, "dependency-output"},
    {"-MT", either, "dependency-target-name"},
    {"-MQ", either, "dependency-target-name"},
    {"-o", either, "output-file"},
    {"-x", either, "x"},
    {"-l", either, "library"},
    {"-L", either, "library-path"},
    {"-I", either, "include-path"},
    {"-D", either, "define-macro"},
    {"-U", either, "undefine-macro"},
    {"-isystem", either, "system-include"},
    {"-include", next_word, "pre-include"},
    {"-std=", joined, "std"},
    {"--std=", joined, "std"},
    {"-Xlinker", next_word, "linker-options"},
    {"-Wl,", joined, "linker-options"},
    {"--cuda-path=", joined, "cuda-path"},
    {"--cuda-gpu-arch=", joined, "gpu-architecture"},
    {"--offload-arch=", joined, "gpu-architecture"},
    {"-fgpu-default-stream=", joined, "default-stream"},
    {"-fgpu-rdc", nothing, "device-c"},
    {"-fcuda-rdc", nothing, "device-c"},
    {"--cuda-noopt-device-debug", nothing, "device-debug"},
    {"-iquote", next_word},
    {"-idirafter", next_word},
    {"-imacros", next_word},
    {"-iprefix", next_word},
    {"-isysroot", next_word},
    {"-include-pch", next_word},
    {"--sysroot", next_word},
    {"--param", next_word},
    {"-target", next_word},
    {"-mllvm", next_word},
    {"-MJ", next_word},
    {"-B", next_word},
    {"-T", next_word},
    {"-e", next_word},
    {"-u", next_word},
    {"-z", next_word},
    {"-Xarch_device", next_word},
    {"-Xarch_host", next_word},
    {"-Xassembler", next_word},
    {"-Xclang", next_word},
    {"-Xcuda-fatbinary", next_word},
    {"-Xcuda-ptxas", next_word},
    {"-Xpreprocessor", next_word},
};

const option_traits* match_option(llvm::StringRef word) {
  const auto* found = llvm::find_if(options, [&](const option_traits& traits) {
    return traits.form == joined || traits.form == either ? word.starts_with(traits.spelling) : word == traits.spelling;
  });
  return found == std::end(options) ? nullptr : found;
}

struct placed_word {
  std::string text;
  std::optional<std::size_t> index;
};

llvm::Expected<std::vector<placed_word>> expand_response_files(llvm::ArrayRef<std::string> words,
                                                               llvm::StringRef directory) {
  std::vector<placed_word> result;
  llvm::BumpPtrAllocator memory;
  llvm::cl::ExpansionContext context(memory, llvm::cl::TokenizeGNUCommandLine);
  context.setCurrentDir(directory);
  for (const auto& [index, word] : llvm::enumerate(words)) {
    if (!word.starts_with('@')) {
      result.push_back({word, index});
      continue;
    }
    llvm::SmallVector<const char*> expanded{word.c_str()};
    if (llvm::Error error = context.expandResponseFiles(expanded))
      return failure("bad options file '" + word.substr(1) + "': " + llvm::toString(std::move(error)));
    for (const char* text : expanded) result.push_back({text, std::nullopt});
  }
  return result;
}

} // namespace

llvm::Expected<compiler_command> parse_host_command(llvm::ArrayRef<std::string> words, llvm::StringRef directory) {
  auto expanded = expand_response_files(words, directory);
  if (!expanded) return expanded.takeError();

  compiler_command command;
  command.given = words.vec();
  std::string language;
  for (auto at = expanded->begin(); at != expanded->end(); ++at) {
    const llvm::StringRef word = at->text;
    argument& next = command.arguments.emplace_back();
    next.words = {at->text};
    next.index = at->index;
    if (!word.starts_with("-") || word == "-") {
      next.kind = kind_of_input(word, language);
      next.name = word;
      continue;
    }
    const option_traits* traits = match_option(word);
    if (traits && (traits->form == next_word || (traits->form == either && word == traits->spelling))) {
      if (++at == expanded->end()) return failure("the option '" + word + "' needs a value");
      next.words.push_back(at->text);
      next.values = {at->text};
    } else if (traits && traits->form != nothing) {
      const llvm::StringRef text = word.drop_front(traits->spelling.size());
      if (traits->form == either)
        next.values = {text.str()};
      else
        for (const llvm::StringRef item : llvm::split(text, ',')) next.values.push_back(item.str());
    }
    if (!traits || traits->name.empty()) {
      next.name = "compiler-options";
      next.values = next.words;
      continue;
    }
    next.name = traits->name;
    command.last_phase = std::max(command.last_phase, traits->stops_at);
    if (next.name == "x") language = next.values.front();
  }
  // A precompiled header is made without -c.
  if (llvm::StringRef(language).ends_with("-header")) command.last_phase = phase::other;
  return command;
}

} // namespace culprit::tool
