#include "runtime/report/colour.h"

#include "common/options.h"
#include "runtime/report/report.h"

#include <cstdlib>
#include <unistd.h>

namespace culprit::runtime {
namespace {

constexpr const char *bold = "\033[1m", *red = "\033[1;31m", *green = "\033[1;32m", *cyan = "\033[1;36m";

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

/// `line`, with the bytes from `start` until `end` in that colour.
std::string painted(std::string_view line, const char* colour, size_t start, size_t end) {
  return std::string(line.substr(0, start)) + colour + std::string(line.substr(start, end - start)) + "\033[0m" +
         std::string(line.substr(end));
}

std::string coloured_headline(std::string_view line, const failure_report& report) {
  const std::string place = position_text(report.file, report.line) + ": ";
  if (!line.starts_with(place)) return painted(line, red, 0, line.size());
  return painted(painted(line, red, place.size(), line.size()), bold, 0, place.size() - 1);
}

std::string coloured_detail(std::string_view line) {
  constexpr std::string_view failed = "  failed: ", hint = "  hint:";
  const bool is_caret = line.ends_with('^') && line.find_first_not_of(" |") == line.size() - 1;
  if (is_caret) return painted(line, green, line.size() - 1, line.size());
  if (line.starts_with(failed)) return painted(line, red, failed.size(), line.size());
  if (line.starts_with(hint)) return painted(line, cyan, hint.find_first_not_of(' '), hint.size());
  return std::string(line);
}

} // namespace

bool stderr_takes_colour() {
  if (!variable("NO_COLOR").empty()) return false;
  if (const std::string_view force = variable("CLICOLOR_FORCE"); !force.empty() && force != "0") return true;
  const std::string_view terminal = variable("TERM");
  return !terminal.empty() && terminal != "dumb" && isatty(STDERR_FILENO);
}

std::string coloured(std::string_view text, const failure_report& report) {
  std::string result = coloured_headline(take_until(text, "\n"), report);
  while (!text.empty()) result += "\n" + coloured_detail(take_until(text, "\n"));
  return result;
}

} // namespace culprit::runtime
