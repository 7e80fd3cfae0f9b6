// Which compiler a command runs, and what is behind it.
#pragma once

#include "common/compiler_names.h"
#include "tool/command_line/compiler_command.h"
#include "tool/support/unit_request.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace culprit::tool {

struct invocation {
  /// Launchers such as ccache, then the compiler.
  word_list program = {};
  compiler_family family = compiler_family::nvcc;
  compiler_command command = {};
  /// Absolute.
  std::string directory = {};
};

/// The index of the compiler in a whole command line, past any launchers.
std::optional<std::size_t> find_compiler(llvm::ArrayRef<std::string> words);

/// `words[compiler]` is the compiler.
llvm::Expected<invocation> parse_invocation(llvm::ArrayRef<std::string> words, std::size_t compiler,
                                            llvm::StringRef directory = "");

/// For the commands that name no compiler: on the PATH, under CUDA_HOME or CUDA_PATH, or in /usr/local/cuda.
llvm::Expected<std::string> find_nvcc();

struct toolchain {
  toolkit cuda;
  std::vector<int> architectures;
  /// As unit_request has them.
  std::vector<preprocessor_command> preprocessors;
  /// The dialect that nvcc compiles, such as "c++17". Empty for Clang.
  std::string standard;
  /// The one that nvcc runs, or Clang itself.
  std::string host_compiler;
  std::string gcc_install_dir;
};

/// Asks the compilers, once; their answers are cached.
llvm::Expected<toolchain> discover_toolchain(const invocation& call);

} // namespace culprit::tool
