#include "tool/emit/layout.h"

#include <filesystem>

namespace culprit::tool {
namespace {

namespace fs = std::filesystem;

std::vector<bool> files_to_copy(const file_table& table, const std::vector<bool>& editable, edit_set& edits) {
  std::vector<bool> copied(table.files.size());
  for (size_t file = 0; file < copied.size(); ++file)
    copied[file] = file == 0 || !edits.file(static_cast<int>(file)).empty();
  for (bool changed = true; std::exchange(changed, false);) {
    for (const include_fact& include : table.includes) {
      if (include.to < 0 || copied[include.from] == copied[include.to]) continue;
      if (!copied[include.to] && !(include.depends_on_includer && editable[include.to])) continue;
      copied[include.from] = copied[include.to] = true;
      changed = true;
    }
  }
  return copied;
}

} // namespace

llvm::Expected<std::vector<std::string>> lay_out_copies(const file_table& table, const std::vector<bool>& editable,
                                                        edit_set& edits) {
  const std::vector<bool> copied = files_to_copy(table, editable, edits);
  std::vector<fs::path> originals;
  for (const source_file& file : table.files) originals.emplace_back(file.identity());
  // The source may be a link, and the compiler names its outputs after the link.
  originals[0].replace_filename(fs::path(table.files[0].spelling).filename());

  fs::path root = originals[0].parent_path();
  for (size_t file = 0; file < copied.size(); ++file)
    while (copied[file] && *originals[file].lexically_relative(root).begin() == "..") root = root.parent_path();
  std::vector<std::string> paths(copied.size());
  for (size_t file = 0; file < copied.size(); ++file)
    if (copied[file]) paths[file] = originals[file].lexically_relative(root);

  for (const include_fact& include : table.includes) {
    const bool to_copy = include.to >= 0 && copied[include.to];
    if (!copied[include.from] || (!to_copy && !include.depends_on_includer)) continue;
    const std::string target =
        to_copy ? originals[include.to].lexically_relative(originals[include.from].parent_path()).string()
                : include.real_path;
    const std::string& includer = table.files[include.from].spelling;
    if (target.find_first_of("\"\n") != std::string::npos)
      return llvm::createStringError("an #include cannot name " + target);
    if (!edits.file(include.from).replace(include.begin, include.end, '"' + target + '"'))
      return llvm::createStringError("one #include in " + includer + " names different headers at different times");
    if (include.next_suffix && !edits.file(include.from).replace(include.next_suffix, include.next_suffix + 5, ""))
      return llvm::createStringError("an #include_next in " + includer + " cannot be edited");
  }
  return paths;
}

} // namespace culprit::tool
