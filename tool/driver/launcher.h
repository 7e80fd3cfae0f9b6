// `culprit COMPILER ARGS...`.
//
// Each CUDA source is compiled on the first rung of this ladder that holds, with a warning below the top one:
// instrumented; instrumented without the operands of asserts; as it is. What the compiler says about an attempt that
// failed is held back, so the user's own errors come once, from the original text.
#pragma once

#include "tool/command_line/options.h"
#include "tool/driver/toolchain.h"
#include "tool/support/unit_result.h"

namespace culprit::tool {

struct launch_outcome {
  /// As in process_result.
  int status = 0;
  /// The units that were compiled with their checks.
  std::vector<unit_result> units;
};

llvm::Expected<launch_outcome> launch(const invocation& call, const tool_options& options);

} // namespace culprit::tool
