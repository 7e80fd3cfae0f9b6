// `culprit COMPILER ARGS...`.
//
// Each CUDA source is compiled in the first of three forms that the compiler accepts: instrumented; instrumented without the
// operands of asserts; as it is. Falling back to the second or third draws a warning. What the compiler says about a failed
// attempt is not shown, so the user's own errors come once, from the original text.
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
  /// The sources that were compiled without them.
  word_list fallen_back;
};

llvm::Expected<launch_outcome> launch(const invocation& call, const tool_options& options);

} // namespace culprit::tool
