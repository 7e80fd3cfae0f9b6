#include "tool/scan/scan.h"

#include "tool/scan/pass.h"
#include "tool/scan/raw_text.h"

namespace culprit::tool {
namespace {

/// Whether the user's files may read differently for two architectures.
bool tells_apart(const architecture_use& use, int lower, int higher) {
  const auto threshold = use.thresholds.lower_bound(lower);
  return use.tells_all_apart || (threshold != use.thresholds.end() && *threshold <= higher);
}

bool clones_library_macro(const pass_facts& pass) {
  return llvm::any_of(pass.uses, [](const auto& entry) { return entry.second.from_library; });
}

std::vector<int> architectures_of(const unit_request& request) {
  std::set<int, std::greater<>> distinct;
  for (const int architecture : request.architectures) distinct.insert(architecture * 10);
  if (distinct.empty()) distinct.insert(request.cuda.major >= 13 ? 750 : 520);
  return {distinct.begin(), distinct.end()};
}

llvm::Expected<unit_facts> run_passes(const unit_request& request, const std::set<std::string>& split) {
  unit_facts unit;
  unit.table.split = split;
  architecture_use use;
  size_t files_read = 0;
  const auto add_pass = [&](int architecture) -> llvm::Error {
    llvm::Expected<pass_facts> pass = run_pass(request, architecture, unit.table);
    if (!pass) return pass.takeError();
    unit.passes.push_back(std::move(*pass));
    for (; files_read < unit.table.files.size(); ++files_read)
      find_architecture_use(unit.table.files[files_read].contents, use);
    return llvm::Error::success();
  };

  for (const int architecture : architectures_of(request)) {
    if (!unit.passes.empty() && !tells_apart(use, architecture, unit.passes.back().architecture)) continue;
    if (llvm::Error error = add_pass(architecture)) return error;
  }
  const auto needs_host = [](const pass_facts& pass) { return pass.needs_host_pass || clones_library_macro(pass); };
  if (request.language != dialect::opencl && (use.tells_host_from_device || llvm::any_of(unit.passes, needs_host)))
    if (llvm::Error error = add_pass(0)) return error;
  return unit;
}

} // namespace

llvm::Expected<unit_facts> scan(const unit_request& request) {
  for (std::set<std::string> split;;) {
    llvm::Expected<unit_facts> unit = run_passes(request, split);
    if (!unit || unit->table.split == split) return unit;
    split = unit->table.split;
  }
}

} // namespace culprit::tool
