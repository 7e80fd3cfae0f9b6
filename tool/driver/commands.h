// The commands. Each takes the words after its name, and returns the exit status or minus a signal.
#pragma once

#include "tool/command_line/options.h"

namespace culprit::tool {

/// These words begin with the compiler, or with a launcher before it.
llvm::Expected<int> compile_command(llvm::ArrayRef<std::string> words, tool_options options);

llvm::Expected<int> build_command(llvm::ArrayRef<std::string> words, tool_options options);
llvm::Expected<int> sim_command(llvm::ArrayRef<std::string> words, tool_options options);
llvm::Expected<int> run_command(llvm::ArrayRef<std::string> words, tool_options options);
llvm::Expected<int> rewrite_command(llvm::ArrayRef<std::string> words, tool_options options);
llvm::Expected<int> sites_command(llvm::ArrayRef<std::string> words, tool_options options);
llvm::Expected<int> flags_command(llvm::ArrayRef<std::string> words, tool_options options);

} // namespace culprit::tool
