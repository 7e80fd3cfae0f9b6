// The reports of refused launches and failed calls.
#pragma once

#include "runtime/core/report.h"
#include "runtime/cuda/thread.h"

namespace culprit::runtime {

/// A report that still needs its place, and finish_report().
struct diagnosis {
  failure_report report;
  wording words;
};

std::string code_name(cudaError_t status);
/// Its meaning, and its name in parentheses.
std::string code_text(cudaError_t status);
/// The exception class of a code that comes with nothing else.
const char* class_of_code(cudaError_t status);

launch_info describe_launch(const launch& made);

/// Nothing if the size is within the current device's limits.
std::optional<diagnosis> diagnose_grid(index3 grid);
std::optional<diagnosis> diagnose_block(index3 block);

/// CUDA 13 gives one code for every bad configuration, so this goes by the numbers.
diagnosis diagnose_launch(const launch_note& note);

/// `function` is empty if it is not known.
diagnosis diagnose_call(cudaError_t status, const std::string& function);

} // namespace culprit::runtime
