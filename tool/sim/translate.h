// PTX to C++, written against runtime/sim/instructions.h.
#pragma once

#include "tool/ptx/module.h"
#include "tool/support/unit_result.h"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace culprit::tool::sim {

/// Something that the simulator does not do.
struct refusal {
  /// No file where it is not known.
  position where;
  /// Completes "the simulator does not support ...".
  std::string feature;
};

/// Given a file's text, returns the test of whether `// culprit: off` exempts a line of it.
using exemption_reader = std::function<std::function<bool(unsigned line)>(llvm::StringRef text)>;

struct translation_request {
  /// Of the fat binary that holds the PTX.
  std::uint64_t fingerprint = 0;
  /// For relocatable device code: the function that the unit's start-up code expects from the device linker.
  std::string registration_function;
  /// Code from these of the module's files is placed at the user's line that calls it.
  std::vector<unsigned> library_files;
  /// Paths below this folder are shown relative to it.
  std::string directory;
  int cuda_major = 0;
  /// It was compiled with -G. Such PTX does not say where a library's code was inlined, but is in the order of the source.
  bool is_in_source_order = false;
  /// The code is given the lines of the CUDA source, and variables such as `threadIdx`.
  bool is_for_debugger = false;
  exemption_reader read_exemptions;
};

struct translation {
  /// Of no use if anything was refused.
  std::string source;
  /// What stops the whole unit from being built. A function that cannot run is refused only when it is needed.
  std::vector<refusal> refusals;
};

translation translate(const ptx::module& module, const translation_request& request);

} // namespace culprit::tool::sim
