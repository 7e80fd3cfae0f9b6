// Runs a compiler's command so that it builds for the simulator.
#pragma once

#include "tool/command_line/options.h"
#include "tool/driver/toolchain.h"

namespace culprit::tool {

/// Returns the exit status. A host compiler compiles as usual, and links the simulator where the command names cudart.
llvm::Expected<int> build_for_simulator(const invocation& call, const tool_options& options);

} // namespace culprit::tool
