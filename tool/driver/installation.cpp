#include "tool/driver/installation.h"

#include "tool/support/files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace culprit::tool {
namespace {

/// The folder to give with -I. If culprit's headers are in a shared one such as /usr/include, -I would put all its other
/// headers ahead of the user's, so a folder that has only a link to culprit's is used instead.
std::string include_dir_under(const std::string& prefix) {
  std::error_code error;
  llvm::sys::fs::directory_iterator item(prefix + "/include", error), end;
  const bool is_shared = item != end && item.increment(error) != end;
  return prefix + (is_shared ? "/lib/culprit/include" : "/include");
}

} // namespace

const installation& installation::of_this_process() {
  static const installation found = [] {
    const std::string executable = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
    const std::string prefix = llvm::sys::path::parent_path(llvm::sys::path::parent_path(executable)).str();
    return installation{prefix,
                        executable,
                        include_dir_under(prefix),
                        prefix + "/lib",
                        prefix + "/lib/culprit/clang",
                        file_stamp("/proc/self/exe")};
  }();
  return found;
}

llvm::Error check_installation() {
  const installation& parts = installation::of_this_process();
  for (const std::string& folder : {parts.include_dir + "/culprit", parts.resource_dir})
    if (!llvm::sys::fs::is_directory(folder))
      return failure("'" + folder + "' is missing; keep culprit's bin, include and lib folders together");
  return llvm::Error::success();
}

} // namespace culprit::tool
