// nvcc's command line.
#pragma once

#include "tool/command_line/compiler_command.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace culprit::tool {

/// Flags that nvcc reads from NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
struct nvcc_environment {
  std::string prepend, append;

  static nvcc_environment of_this_process();
};

/// Parses the words after `nvcc`. Options files are looked for in `directory`, or the current one if that is empty.
/// Fails if an options file is unreadable, malformed or includes itself, or if an option lacks its value.
llvm::Expected<compiler_command> parse_nvcc_command(llvm::ArrayRef<std::string> words,
                                                    const nvcc_environment& environment = {},
                                                    llvm::StringRef directory = "");

/// `text` in the form that gets it whole through one of nvcc's comma-separated lists of paths, such as `-I`'s.
std::string nvcc_list_item(llvm::StringRef text);

/// The same for `-Xcompiler` and `-Xlinker`, whose values nvcc also hands to a shell.
std::string nvcc_shell_item(llvm::StringRef text);

/// Double quotes are all that those options honour alike, and some characters are special inside them.
bool nvcc_can_quote(llvm::StringRef text);

} // namespace culprit::tool
