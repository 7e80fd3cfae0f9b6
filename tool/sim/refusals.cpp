#include "tool/sim/refusals.h"

#include "tool/sim/object_file.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace culprit::tool::sim {
namespace {

struct named_feature {
  llvm::StringRef key, feature;
};

/// By how a function's name starts, and a library's.
constexpr named_feature libraries[] = {
    {"cublas", "cuBLAS"},     {"cudnn", "cuDNN"},       {"cufft", "cuFFT"}, {"curand", "cuRAND's host library"},
    {"cusolver", "cuSOLVER"}, {"cusparse", "cuSPARSE"}, {"nccl", "NCCL"},   {"nvrtc", "NVRTC"}};

/// By a part of a runtime function's name.
constexpr named_feature runtime_features[] = {{"Graphics", "graphics interoperability"},
                                              {"External", "external memory and semaphores"},
                                              {"Conditional", "conditional nodes"},
                                              {"Mipmapped", "mipmaps"},
                                              {"Ipc", "sharing between processes"}};

bool is_name_character(char c) { return llvm::isAlnum(c) || c == '_'; }

/// The first use of `name` as a whole word, other than after `//`.
std::optional<position> find_word(llvm::StringRef text, llvm::StringRef name) {
  for (std::size_t at = text.find(name); at != llvm::StringRef::npos; at = text.find(name, at + 1)) {
    const llvm::StringRef before = text.take_front(at), after = text.substr(at + name.size());
    const llvm::StringRef line = before.substr(before.rfind('\n') + 1);
    if ((!line.empty() && is_name_character(line.back())) || (!after.empty() && is_name_character(after.front())))
      continue;
    if (!line.contains("//")) return position{"", unsigned(before.count('\n') + 1), unsigned(line.size() + 1)};
  }
  return std::nullopt;
}

/// A file that cannot be read mentions nothing.
std::optional<position> find_mention(llvm::ArrayRef<std::string> files, llvm::StringRef name) {
  for (const std::string& path : files) {
    const auto contents = llvm::MemoryBuffer::getFile(path);
    if (!contents) continue;
    if (const std::optional<position> found = find_word((*contents)->getBuffer(), name))
      return position{path, found->line, found->column};
  }
  return std::nullopt;
}

/// Without the suffixes that the toolkit's macros add.
llvm::StringRef as_written(llvm::StringRef symbol) {
  for (const llvm::StringRef suffix : {"_ptsz", "_ptds", "_v2", "_v3"}) symbol.consume_back(suffix);
  return symbol;
}

bool has_prefix(llvm::StringRef name, llvm::StringRef prefix) {
  return name.consume_front(prefix) && !name.empty() && llvm::isUpper(name.front());
}

/// Empty for a function that is not NVIDIA's. The user's own may well be called `cudaCheck`.
std::string feature_of_call(llvm::StringRef name, const toolkit& cuda) {
  const auto is_declared_in = [&](llvm::StringRef header) {
    return find_mention({cuda.include_dir + "/" + header.str()}, name).has_value();
  };
  const std::string call = " (" + name.str() + ")";
  if (has_prefix(name, "cu")) return is_declared_in("cuda.h") ? "the driver API" + call : "";
  if (!has_prefix(name, "cuda") || !is_declared_in("cuda_runtime_api.h")) return "";
  for (const auto& [key, feature] : runtime_features)
    if (name.contains(key)) return feature.str() + call;
  return name.str();
}

} // namespace

std::vector<refusal> refuse_libraries(const compiler_command& command) {
  std::vector<refusal> refusals;
  for (const std::string& name : command.values("library"))
    for (const auto& [key, feature] : libraries)
      if (llvm::StringRef(name).starts_with(key)) refusals.push_back({{}, feature.str() + " (-l" + name + ")"});
  return refusals;
}

llvm::Expected<std::vector<refusal>> refuse_calls(llvm::ArrayRef<llvm::StringRef> undefined, const word_list& sources,
                                                  const services& with) {
  const auto archive = llvm::MemoryBuffer::getFile(with.library, false, false);
  if (!archive) return llvm::createFileError(with.library, archive.getError());
  llvm::Expected<llvm::StringSet<>> defined = read_archive_index((*archive)->getBuffer());
  if (!defined) return llvm::createFileError(with.library, defined.takeError());

  std::vector<refusal> refusals;
  for (const llvm::StringRef symbol : undefined) {
    if (defined->contains(symbol)) continue;
    const llvm::StringRef name = as_written(symbol);
    if (std::string feature = feature_of_call(name, with.cuda); !feature.empty())
      refusals.push_back({find_mention(sources, name).value_or(position{}), std::move(feature)});
  }
  llvm::sort(refusals, [](const refusal& a, const refusal& b) {
    return std::tie(a.where.line, a.feature) < std::tie(b.where.line, b.feature);
  });
  return refusals;
}

void print_refusals(llvm::ArrayRef<refusal> refusals, llvm::StringRef source) {
  llvm::StringSet<> printed;
  for (const auto& [where, feature] : refusals) {
    const std::string place = where.file.empty() ? source.str() : where.file + ":" + std::to_string(where.line);
    const std::string line = place + ": error: the simulator does not support " + feature + "\n";
    if (printed.insert(line).second) llvm::errs() << line;
  }
}

} // namespace culprit::tool::sim
