// Where the tool's other parts are. They are found from the executable, so an installation can be moved.
#pragma once

#include "llvm/Support/Error.h"

#include <string>

namespace culprit::tool {

struct installation {
  /// Holds bin/, include/ and lib/.
  std::string prefix;
  std::string executable;
  /// Holds culprit/culprit.h.
  std::string include_dir;
  /// Holds libculprit.a.
  std::string library_dir;
  /// Holds Clang's own headers, under include/.
  std::string resource_dir;
  /// Differs between any two builds of the tool.
  std::string identity;

  std::string runtime_library() const { return library_dir + "/libculprit.a"; }
  std::string simulator_library(int cuda_major) const {
    return library_dir + "/libculprit_sim_" + std::to_string(cuda_major) + ".a";
  }
  /// What `culprit build` loads into the processes of a build.
  std::string preload_library() const { return library_dir + "/culprit/libculprit_preload.so"; }

  static const installation& of_this_process();
};

/// Fails if the executable was copied away from its installation.
llvm::Error check_installation();

} // namespace culprit::tool
