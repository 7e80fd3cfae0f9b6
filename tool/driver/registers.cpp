#include "tool/driver/registers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Regex.h"

#include <memory>

namespace culprit::tool {
namespace {

using llvm::StringRef;

/// From sm_70 on, each quarter of a multiprocessor has 512 registers for each lane, which it hands out in eights.
constexpr unsigned registers_in_quarter = 512, step = 8, most_warps_in_quarter = 8;

unsigned warps_in_quarter(unsigned registers) {
  const unsigned allotted = std::max(step, (registers + step - 1) / step * step);
  return std::min(registers_in_quarter / allotted, most_warps_in_quarter);
}

bool asks_for_counts(const compiler_command& command) {
  const word_list options = command.values("ptxas-options");
  return command.has("resource-usage") || llvm::is_contained(options, "-v") || llvm::is_contained(options, "--verbose");
}

bool is_only_verbose(StringRef line) {
  static const llvm::Regex verbose("^ptxas info *: ([0-9]+ bytes gmem|Compiling entry function|Function properties for|"
                                   "Used [0-9]+ registers|Compile time|Overriding )|^ +[0-9]+ bytes stack frame");
  return verbose.match(line);
}

std::string unqualified_name(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str())) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionBaseName(nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

} // namespace

register_counts take_register_counts(std::string& diagnostics, const compiler_command& command) {
  static const llvm::Regex entry("Compiling entry function '([^']+)' for '([^']+)'"), used(": Used ([0-9]+) registers");
  register_counts counts;
  register_counts::key_type kernel;
  std::string kept;
  for (StringRef rest = diagnostics; !rest.empty();) {
    const StringRef line = rest.take_front(rest.split('\n').first.size() + 1);
    rest = rest.drop_front(line.size());
    llvm::SmallVector<StringRef, 3> parts;
    if (!is_only_verbose(line))
      kept += line;
    else if (entry.match(line, &parts))
      kernel = {parts[1].str(), parts[2].str()};
    else if (unsigned registers = 0; used.match(line, &parts) && !parts[1].getAsInteger(10, registers))
      counts[kernel] = std::max(counts[kernel], registers);
  }
  if (!asks_for_counts(command)) diagnostics = kept;
  return counts;
}

bool any_block_is_limited(const register_counts& counts, llvm::ArrayRef<std::string> kernels) {
  return llvm::any_of(counts, [&](const auto& count) {
    return warps_in_quarter(count.second) < most_warps_in_quarter &&
           llvm::is_contained(kernels, unqualified_name(count.first.first));
  });
}

std::vector<register_limit> limits_that_keep_blocks(const register_counts& original, const register_counts& checked) {
  std::map<std::string, unsigned> by_name;
  for (const auto& [kernel, registers] : original) {
    const auto now = checked.find(kernel);
    const unsigned warps = warps_in_quarter(registers);
    if (now == checked.end() || warps_in_quarter(now->second) >= warps) continue;
    const unsigned allowed = registers_in_quarter / warps / step * step;
    unsigned& limit = by_name.try_emplace(unqualified_name(kernel.first), allowed).first->second;
    limit = std::min(limit, allowed);
  }
  std::vector<register_limit> limits;
  for (const auto& [name, registers] : by_name) limits.push_back({name, registers});
  return limits;
}

} // namespace culprit::tool
