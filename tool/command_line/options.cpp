// Not llvm::cl, because these options share a command line with a compiler's.
#include "tool/command_line/options.h"

#include "common/options.h"
#include "tool/support/files.h"

#include "llvm/Support/GlobPattern.h"

namespace culprit::tool {

llvm::Expected<bool> take_value(llvm::ArrayRef<std::string>& words, llvm::StringRef name, std::string& value) {
  llvm::StringRef rest = words.front();
  if (!rest.consume_front(name) || !(rest.empty() || rest.starts_with("="))) return false;
  if (rest.empty() && words.size() == 1) return failure("the option '" + name + "' needs a value");
  value = rest.empty() ? words[1] : rest.drop_front().str();
  words = words.drop_front(rest.empty() ? 2 : 1);
  return true;
}

llvm::Expected<bool> take_option(llvm::ArrayRef<std::string>& words, tool_options& options) {
  std::string value;
  llvm::Expected<bool> taken = take_value(words, "--exclude", value);
  if (!taken) return taken;
  if (*taken) {
    if (llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(value); !glob)
      return failure("bad glob '" + value + "' for --exclude: " + llvm::toString(glob.takeError()));
    options.rewrite.excludes.push_back(value);
    return true;
  }
  taken = take_value(words, "--defaults", value);
  if (!taken) return taken;
  if (*taken) {
    // Otherwise the mistake would show only when the program starts, or when a library is loaded.
    if (const std::string error = parse_options(value).error; !error.empty())
      return failure("bad --defaults: " + error);
    options.rewrite.defaults += (options.rewrite.defaults.empty() ? "" : ":") + value;
    return true;
  }

  const std::string& word = words.front();
  if (word == "--bounds")
    options.rewrite.bounds = true;
  else if (word == "--callers")
    options.rewrite.callers = true;
  else if (word == "--keep-asserts")
    options.rewrite.keep_asserts = true;
  else if (word == "--strict")
    options.strict = true;
  else if (word == "--no-notes")
    options.shows_notes = false;
  else if (word == "--gpu")
    options.target = run_target::gpu;
  else if (word == "--sim")
    options.target = run_target::simulator;
  else
    return false;
  words = words.drop_front();
  return true;
}

} // namespace culprit::tool
