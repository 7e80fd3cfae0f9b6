// Not llvm::cl, because these options share a command line with a compiler's.
#include "tool/command_line/options.h"

#include "common/options.h"
#include "tool/support/files.h"

#include "llvm/Support/GlobPattern.h"

namespace culprit::tool {
namespace {

/// An option that takes no value, and what it sets.
struct switch_option {
  llvm::StringRef name;
  bool* is_given;
};

std::vector<switch_option> switches_of(tool_options& options) {
  return {{"--bounds", &options.rewrite.bounds},   {"--nan", &options.rewrite.nan},
          {"--inf", &options.rewrite.inf},         {"--overflow", &options.rewrite.overflow},
          {"--callers", &options.rewrite.callers}, {"--keep-asserts", &options.rewrite.keep_asserts},
          {"--strict", &options.strict},           {"--no-notes", &options.hides_notes}};
}

} // namespace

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
  const std::vector<switch_option> switches = switches_of(options);
  if (const auto found = std::ranges::find(switches, word, &switch_option::name); found != switches.end())
    *found->is_given = true;
  else if (word == "--gpu")
    options.target = run_target::gpu;
  else if (word == "--sim")
    options.target = run_target::simulator;
  else
    return false;
  words = words.drop_front();
  return true;
}

llvm::Error take_options(llvm::ArrayRef<std::string>& words, tool_options& options) {
  while (!words.empty() && words.front().starts_with('-') && words.front() != "--") {
    llvm::Expected<bool> taken = take_option(words, options);
    if (!taken) return taken.takeError();
    if (!*taken) return failure("unknown option '" + words.front() + "'; see culprit --help");
  }
  return llvm::Error::success();
}

word_list spell_options(tool_options options) {
  word_list words;
  for (const switch_option& one : switches_of(options))
    if (*one.is_given) words.push_back(one.name.str());
  if (options.target == run_target::simulator) words.emplace_back("--sim");
  for (const std::string& glob : options.rewrite.excludes) words.push_back("--exclude=" + glob);
  if (!options.rewrite.defaults.empty()) words.push_back("--defaults=" + options.rewrite.defaults);
  return words;
}

} // namespace culprit::tool
