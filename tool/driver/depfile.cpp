#include "tool/driver/depfile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {
namespace {

/// The file names of a rule, with Make's escapes undone.
std::vector<std::string> split_paths(llvm::StringRef text) {
  std::vector<std::string> paths(1);
  while (!text.empty()) {
    if (text.consume_front("\\\n") || text.consume_front(" ") || text.consume_front("\t")) {
      paths.emplace_back();
      continue;
    }
    if (text.starts_with("\\ ") || text.starts_with("\\#") || text.starts_with("$$")) text = text.drop_front();
    paths.back() += text.front();
    text = text.drop_front();
  }
  llvm::erase(paths, "");
  return paths;
}

std::string escape(llvm::StringRef path) {
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '#') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

/// Removes the first rule, with its continuation lines, from `text`.
llvm::StringRef take_rule(llvm::StringRef& text) {
  std::size_t end = text.find('\n');
  while (end != llvm::StringRef::npos && end > 0 && text[end - 1] == '\\') end = text.find('\n', end + 1);
  const llvm::StringRef rule = text.take_front(end);
  text = text.substr(rule.size() + 1);
  return rule;
}

} // namespace

std::string restore_originals(llvm::StringRef text, llvm::StringRef folder, const std::vector<output_file>& files) {
  // Empty for a generated file.
  const auto original_of = [&](const std::string& path) -> std::string {
    llvm::StringRef inner = path;
    if (!inner.consume_front(folder) || !inner.consume_front("/")) return path;
    llvm::SmallString<128> normal(inner);
    llvm::sys::path::remove_dots(normal, /*remove_dot_dot=*/true);
    const auto file = llvm::find_if(files, [&](const output_file& candidate) { return candidate.path == normal; });
    if (file == files.end() || file->original.empty()) return "";
    return file->spelling.empty() ? file->original : file->spelling;
  };

  std::string result;
  while (!text.empty()) {
    const llvm::StringRef rule = take_rule(text).rtrim();
    if (rule.empty()) continue;
    // -MP adds a rule without prerequisites for each header.
    if (rule.ends_with(":")) {
      const std::string target = original_of(llvm::join(split_paths(rule.drop_back()), " "));
      if (!target.empty()) result += "\n" + escape(target) + ":\n";
      continue;
    }
    const auto [targets, prerequisites] = rule.split(": ");
    result += targets.str() + ":";
    llvm::StringSet<> seen;
    for (const std::string& path : split_paths(prerequisites)) {
      const std::string original = original_of(path);
      if (original.empty() || !seen.insert(original).second) continue;
      result += (seen.size() == 1 ? " " : " \\\n    ") + escape(original);
    }
    result += '\n';
  }
  return result;
}

} // namespace culprit::tool
