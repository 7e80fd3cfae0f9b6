#include "tool/sim/user_lines.h"

#include "tool/sim/writer.h"
#include "tool/support/files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool::sim {

std::vector<const ptx::source_line*> user_lines::chain(line_index line) const {
  std::vector<const ptx::source_line*> found;
  for (; line; line = module_.lines[*line].inlined_at) {
    const ptx::source_line& here = module_.lines[*line];
    if (module_.files.contains(here.file) && here.line != 0 && !llvm::is_contained(request_.library_files, here.file))
      found.push_back(&here);
  }
  return found;
}

const user_lines::user_file& user_lines::file(unsigned index) {
  const auto [entry, is_new] = files_.try_emplace(index);
  user_file& found = entry->second;
  if (!is_new) return found;
  // A `#line` may name a file that does not exist.
  found.text = llvm::expectedToOptional(read_file(module_.files.at(index))).value_or("");
  // nvcc also ends a line at a carriage return that stands alone.
  for (std::size_t i = 0; i < found.text.size(); ++i)
    if (found.text[i] == '\r' && found.text[i + 1] != '\n') found.text[i] = '\n';
  llvm::append_range(found.lines, llvm::split(found.text, '\n'));
  found.is_exempt = request_.read_exemptions(found.text);
  return found;
}

std::string user_lines::location_of(line_index line, bool is_whole_function) {
  const std::vector<const ptx::source_line*> lines = chain(line);
  if (lines.empty()) return "nullptr";
  const ptx::source_line& own = *lines.front();
  const bool is_exempt =
      llvm::any_of(lines, [&](const ptx::source_line* one) { return file(one->file).is_exempt(one->line); });
  const auto [entry, is_new] = numbers_.try_emplace({own.file, own.line, is_exempt, is_whole_function}, rows_.size());
  if (is_new) {
    llvm::StringRef path = module_.files.at(own.file);
    if (!request_.directory.empty()) path.consume_front(request_.directory + "/");
    const std::vector<llvm::StringRef>& texts = file(own.file).lines;
    const llvm::StringRef source = own.line <= texts.size() ? texts[own.line - 1].rtrim('\r') : "";
    rows_.push_back(text("{ {0}, {1}, {2}, {3}, {4} }", string_literal(path), string_literal(source), own.line,
                         is_exempt, is_whole_function));
  }
  return text("(lines + {0})", entry->second);
}

bool user_lines::are_in_one_library_call(line_index a, line_index b) const {
  return is_in_library(a) && is_in_library(b) && fingerprint(a) == fingerprint(b);
}

std::string user_lines::directive_for(line_index line) const {
  const std::vector<const ptx::source_line*> lines = chain(line);
  if (lines.empty()) return "";
  return text("#line {0} {1}\n", lines.front()->line, string_literal(module_.files.at(lines.front()->file)));
}

bool user_lines::is_in_library(line_index line) const {
  return !line || llvm::is_contained(request_.library_files, module_.lines[*line].file);
}

bool user_lines::is_in_cooperative_groups(line_index line) const {
  const auto file = line && is_in_library(line) ? module_.files.find(module_.lines[*line].file) : module_.files.end();
  return file != module_.files.end() && llvm::StringRef(file->second).contains("/cooperative_groups");
}

std::uint64_t user_lines::fingerprint(line_index line) const {
  std::string all;
  for (const ptx::source_line* one : chain(line)) all += text("{0}:{1}:{2} ", one->file, one->line, one->column);
  return llvm::xxh3_64bits(all);
}

std::string user_lines::define_table() const {
  return rows_.empty() ? "" : text("static user_line lines[] = {\n{0}\n};\n", llvm::join(rows_, ",\n"));
}

} // namespace culprit::tool::sim
