// Finds, outside the PTX, what the simulator does not do, and reports it.
#pragma once

#include "tool/command_line/compiler_command.h"
#include "tool/sim/build.h"
#include "tool/sim/translate.h"

#include "llvm/ADT/ArrayRef.h"

namespace culprit::tool::sim {

/// NVIDIA's libraries, on the command line.
std::vector<refusal> refuse_libraries(const compiler_command& command);

/// The toolkit's functions, among an object's `undefined` symbols, that the simulator's library does not define. Each is
/// placed at its first mention in `sources`.
llvm::Expected<std::vector<refusal>> refuse_calls(llvm::ArrayRef<llvm::StringRef> undefined, const word_list& sources,
                                                  const services& with);

/// Prints each once, as an error. Those with no position are reported at `source`.
void print_refusals(llvm::ArrayRef<refusal> refusals, llvm::StringRef source);

} // namespace culprit::tool::sim
