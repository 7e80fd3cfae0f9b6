// `culprit sim`: builds a program for the CPU simulator.
//
// nvcc compiles each CUDA source to PTX for compute_75. The PTX is translated to C++, compiled by the host compiler and
// merged into the source's object file, so objects and archives link as usual, against the simulator's own cudart.
#pragma once

#include "tool/command_line/compiler_command.h"
#include "tool/sim/translate.h"
#include "tool/support/unit_request.h"
#include "tool/support/unit_result.h"

#include "llvm/Support/Error.h"

#include <functional>
#include <string>
#include <vector>

namespace culprit::tool::sim {

/// What came of one nvcc command.
struct nvcc_outcome {
  int status = 0;
  /// One for each CUDA input that was instrumented, cached or not.
  std::vector<unit_result> units;
};

struct services {
  /// The path of the simulator's library for this toolkit.
  std::string library;
  toolkit cuda;
  exemption_reader read_exemptions;
  /// Runs nvcc with these arguments (no program name) as the launcher would: instruments the CUDA inputs, and adds the
  /// checking runtime if the command links. The arguments already name the simulator's library and `-cudart none`.
  std::function<llvm::Expected<nvcc_outcome>(const std::vector<std::string>& args)> run_nvcc;
};

/// Does for the simulator what nvcc would do with `args` (no program name), and returns the exit status. What the
/// simulator refuses is printed as a compiler's errors are, and gives status 1. Fails only if the build itself breaks.
llvm::Expected<int> build(const std::vector<std::string>& args, const services& with);

/// Whether an argument only names libraries whose place the simulator's takes.
bool names_cuda_runtime(const argument& a);
/// What tells the linker to add the simulator's library.
word_list linker_options(const std::string& library);

} // namespace culprit::tool::sim
