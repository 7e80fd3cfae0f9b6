// Keeps --bounds from costing a kernel its largest block. More registers can mean fewer threads, and a refused launch.
#pragma once

#include "tool/command_line/compiler_command.h"
#include "tool/support/unit_request.h"

#include <map>

namespace culprit::tool {

/// The option of nvcc's whose output take_register_counts() reads.
inline constexpr llvm::StringLiteral count_registers = "-Xptxas=-v";

/// By a kernel's symbol and its target, such as "sm_90".
using register_counts = std::map<std::pair<std::string, std::string>, unsigned>;

/// Reads them from the compiler's diagnostics. What count_registers added to those is removed, unless `command` asks for it.
register_counts take_register_counts(std::string& diagnostics, const compiler_command& command);

/// Whether any kernel with one of these unqualified names has too many for a block of 1,024 threads.
bool any_block_is_limited(const register_counts& counts, llvm::ArrayRef<std::string> kernels);

/// For each kernel whose largest block is smaller in `checked`: the most registers that allow its `original` block.
std::vector<register_limit> limits_that_keep_blocks(const register_counts& original, const register_counts& checked);

} // namespace culprit::tool
