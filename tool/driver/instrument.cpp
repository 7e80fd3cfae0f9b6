#include "tool/driver/instrument.h"

#include "tool/emit/emit.h"
#include "tool/scan/scan.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/thread.h"

namespace culprit::tool {
namespace {

/// Clang and the finders recurse on the depth of an expression, and generated code has very deep ones.
constexpr unsigned stack_bytes = 512U << 20;

llvm::Expected<unit_result> run_stages(const unit_request& request) {
  for (const std::string& glob : request.options.excludes)
    if (auto pattern = llvm::GlobPattern::create(glob); !pattern)
      return llvm::createStringError("--exclude " + glob + ": " + toString(pattern.takeError()));

  llvm::SmallString<256> path(request.source);
  llvm::sys::path::make_absolute(request.directory, path);
  const auto source = llvm::MemoryBuffer::getFile(path);
  if (!source) return llvm::createFileError(request.source, source.getError());
  if ((*source)->getBufferSize() > max_file_bytes)
    return llvm::createStringError(request.source + " is over the limit on file size, " +
                                   std::to_string(max_file_bytes >> 20) + " MiB");
  unit_result result;
  result.inputs = {path.str().str()};
  if (is_rewritten((*source)->getBuffer())) return result;

  llvm::Expected<unit_facts> unit = scan(request);
  if (!unit) return unit.takeError();
  const unit_plan plan = make_plan(*unit, request);
  if (llvm::Error error = emit(*unit, plan, request).moveInto(result.files)) return error;
  result.sites = list_sites(plan);
  result.kernels = plan.kernels;
  result.limitable_kernels.assign(plan.limitable_kernels.begin(), plan.limitable_kernels.end());
  result.drops_every_assert = drops_every_assert(plan);
  result.inputs.assign(unit->table.inputs.begin(), unit->table.inputs.end());
  result.absent.assign(unit->table.absent.begin(), unit->table.absent.end());
  return result;
}

} // namespace

llvm::Expected<unit_result> instrument(const unit_request& request) {
  std::optional<llvm::Expected<unit_result>> result;
  llvm::thread(std::optional(stack_bytes), [&] { result.emplace(run_stages(request)); }).join();
  return std::move(*result);
}

} // namespace culprit::tool
