// instrument(), behind the cache and in a process of its own.
//
// Clang can crash or run out of stack on code that nvcc accepts, and the build has to go on. The worker's memory is also
// given back before the compiler starts.
#pragma once

#include "tool/support/unit_request.h"
#include "tool/support/unit_result.h"

#include "llvm/Support/Error.h"

namespace culprit::tool {

/// Safe to call from several threads.
llvm::Expected<unit_result> obtain_unit(const unit_request& request);

/// The command that makes this program the worker.
inline constexpr llvm::StringLiteral worker_command = "--instrument-one-unit";

/// The worker: reads a request on standard input, and writes its result on standard output or the reason for having
/// none on standard error.
int serve_request();

/// Writes the unit's files under `folder`, the one to compile last.
llvm::Error write_unit(const unit_result& unit, llvm::StringRef folder);

/// Writes them into the cache, and returns their folder.
llvm::Expected<std::string> stage_unit(const unit_result& unit);

} // namespace culprit::tool
