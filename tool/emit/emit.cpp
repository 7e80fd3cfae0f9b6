#include "tool/emit/emit.h"

#include "tool/emit/layout.h"
#include "tool/emit/literals.h"
#include "tool/emit/opencl_prelude.h"
#include "tool/emit/sites.h"
#include "tool/emit/tables.h"

namespace culprit::tool {
namespace {

using llvm::StringRef;

constexpr llvm::StringLiteral banner = "/* Rewritten by culprit. Edit the original. */";
constexpr llvm::StringLiteral unit_header = "culprit_unit.h";

/// `opening` is whole lines, which take the file's own line ending.
std::string copy_of(const source_file& file, const home_edits& edits, const std::string& opening) {
  const StringRef original = file.contents;
  const unsigned start = original.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  const bool is_crlf = original.split('\n').first.ends_with("\r");
  std::string text = original.take_front(start).str();
  for (const char c : opening + "#line 1 " + string_literal(file.spelling) + "\n") {
    if (c == '\n' && is_crlf) text += '\r';
    text += c;
  }
  return text + edits.apply(start, original.size(),
                            [&](unsigned begin, unsigned end) { return original.slice(begin, end).str(); });
}

} // namespace

bool is_rewritten(StringRef text) {
  text.consume_front(byte_order_mark);
  return text.starts_with(banner);
}

llvm::Expected<std::vector<output_file>> emit(const unit_facts& unit, const unit_plan& plan,
                                              const unit_request& request) {
  edit_set edits(unit);
  const edited_sites sites = edit_sites(plan, request, edits);
  llvm::Expected<std::string> clones = edits.finish();
  if (!clones) return clones.takeError();
  const std::string macros = sites.macros + *clones;
  llvm::Expected<std::vector<std::string>> paths = lay_out_copies(unit.table, plan.editable, edits);
  if (!paths) return paths.takeError();

  const bool is_opencl = request.language == dialect::opencl;
  std::string opening = (banner + "\n").str();
  if (!is_opencl)
    opening += ("#include \"" + unit_header + "\"\n").str();
  else if (!plan.sites.empty())
    opening += opencl_prelude() + macros;

  std::vector<output_file> files;
  for (size_t i = 0; i < paths->size(); ++i) {
    const source_file& file = unit.table.files[i];
    if ((*paths)[i].empty()) continue;
    files.push_back({(*paths)[i], copy_of(file, edits.file(static_cast<int>(i)), i == 0 ? opening : ""), file.real_path,
                     file.spelling});
  }
  if (is_opencl) return files;

  // The source may end in a backslash or a comment, with no newline.
  if (const std::string types = thrown_types(plan, files[0].original); !types.empty())
    files[0].contents += "\n\n" + types;
  const std::string folder = files[0].path.substr(0, files[0].path.rfind('/') + 1);
  files.push_back({folder + unit_header.str(),
                   "// Written by culprit for one source: its sites' macros and tables.\n#pragma GCC system_header\n" +
                       unit_settings(plan, sites.texts, request) + "#include <culprit/detail/unit.h>\n\n" + macros +
                       "\n" + unit_tables(plan, sites.texts, request),
                   "", ""});
  return files;
}

} // namespace culprit::tool
