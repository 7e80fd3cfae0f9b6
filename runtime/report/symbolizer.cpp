#include "runtime/report/symbolizer.h"

#include "common/options.h"
#include "runtime/support/child_process.h"
#include "runtime/support/names.h"

#include <cstdio>
#include <sys/auxv.h>
#include <utility>

namespace culprit::runtime {
namespace {

constexpr seconds time_to_answer = 5s;

/// `place` is "file:line", perhaps followed by " (discriminator 2)". What is unknown is printed as "??", "?" or 0.
caller parse_call(std::string_view symbol, std::string_view place) {
  caller call;
  if (symbol != "??") call.function = parse_symbol(std::string(symbol).c_str()).full;
  const size_t colon = place.rfind(':');
  if (colon == std::string_view::npos || colon == 0 || place.starts_with("??:")) return call;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), call.line);
  if (call.line) call.file = place.substr(0, colon);
  return call;
}

} // namespace

calls_by_offset parse_addr2line(std::string_view output) {
  calls_by_offset found;
  std::uintptr_t offset = 0;
  std::vector<caller> calls;
  while (!output.empty()) {
    const std::string_view line = take_until(output, "\n");
    if (line.starts_with("0x")) {
      if (!calls.empty()) found[offset] = std::exchange(calls, {});
      std::from_chars(line.data() + 2, line.data() + line.size(), offset, 16);
    } else {
      calls.push_back(parse_call(line, take_until(output, "\n")));
    }
  }
  return found;
}

std::optional<calls_by_offset> look_up_lines(const std::string& object, std::span<const std::uintptr_t> offsets) {
  // A set-user-ID program must not run whatever its caller has put on the PATH.
  if (getauxval(AT_SECURE)) return std::nullopt;
  std::vector<std::string> words = {"addr2line", "--addresses", "--functions", "--inlines", "--exe=" + object};
  for (const std::uintptr_t offset : offsets) {
    char hexadecimal[24];
    std::snprintf(hexadecimal, sizeof hexadecimal, "0x%zx", offset);
    words.emplace_back(hexadecimal);
  }
  // The last address, whose answer is dropped.
  words.emplace_back("0x0");
  const std::optional<std::string> output = output_of(words, time_to_answer);
  return output ? std::optional(parse_addr2line(*output)) : std::nullopt;
}

} // namespace culprit::runtime
