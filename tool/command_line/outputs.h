// The files that a compiler's command writes.
#pragma once

#include "tool/command_line/compiler_command.h"

namespace culprit::tool {

/// Its objects, program or library.
word_list output_paths(const compiler_command& command);

/// The dependency files that it writes while compiling.
word_list depfile_paths(const compiler_command& command);

} // namespace culprit::tool
