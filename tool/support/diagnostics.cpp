#include "tool/support/diagnostics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdlib>

namespace culprit::tool {
namespace {

const char* severity(bool strict) { return strict ? "error" : "warning"; }

/// Columns count bytes. Tabs are repeated, and a UTF-8 sequence takes one place.
std::string caret_under(llvm::StringRef line, unsigned column) {
  std::string marker;
  for (const char c : line.take_front(column ? column - 1 : 0))
    if ((c & 0xc0) != 0x80) marker += c == '\t' ? '\t' : ' ';
  return marker + '^';
}

} // namespace

int report_error(const llvm::Twine& message) {
  llvm::errs() << ("culprit: error: " + message + "\n").str();
  return 1;
}

int report_error(llvm::Error error) { return report_error(llvm::toString(std::move(error))); }

void trace(const llvm::Twine& message) {
  const llvm::StringRef setting = std::getenv("CULPRIT_VERBOSE");
  if (!setting.empty() && setting != "0") llvm::errs() << ("culprit: " + message + "\n").str();
}

std::string to_text(const position& where) {
  return llvm::formatv("{0}:{1}:{2}", where.file, where.line, where.column);
}

std::string describe_sites_left_alone(const unit_result& unit, bool strict) {
  std::string text;
  for (const listed_site& site : unit.sites) {
    if (site.status != site_status::left_alone) continue;
    text += llvm::formatv("{0}: {1}: culprit: {2} left alone: {3}\n", to_text(site.where), severity(strict), site.kind,
                          site.reason);
    const llvm::StringRef line = llvm::StringRef(site.source_line).rtrim("\r\n");
    if (!line.empty()) text += llvm::formatv("{0}\n{1}\n", line, caret_under(line, site.where.column));
  }
  return text;
}

std::string describe_fallback(llvm::StringRef source, const llvm::Twine& message, bool strict) {
  return (source + ": " + severity(strict) + ": culprit: " + message + "\n").str();
}

std::string first_error(llvm::StringRef output) {
  for (const llvm::StringRef line : llvm::split(output, '\n'))
    for (const llvm::StringRef sign : {": error", " error ", "fatal", "undefined reference", "multiple definition"})
      if (line.contains(sign)) return line.trim().str();
  const llvm::StringRef line = output.trim().split('\n').first;
  return line.empty() ? "it gave no reason" : line.str();
}

} // namespace culprit::tool
