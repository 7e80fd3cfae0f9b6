// Gives an object file from nvcc the host code that runs its kernels.
#pragma once

#include "tool/sim/build.h"
#include "tool/sim/translate.h"

namespace culprit::tool::sim {

struct compiled_unit {
  std::string source, object;
  /// What the rewriter found in the source, if it was rewritten.
  std::vector<unit_result> results;
  std::string host_compiler;
  /// `-G`, and that or `-g`.
  bool device_debug = false, is_for_debugger = false;
};

/// Rewrites the object in place, unless something is refused. `scratch` is a folder for temporary files.
llvm::Expected<std::vector<refusal>> add_device_code(const compiled_unit& unit, const std::string& scratch,
                                                     const services& with);

} // namespace culprit::tool::sim
