// The reports of refused launches and failed calls.
#pragma once

#include "runtime/process/state.h"
#include "runtime/report/report.h"

namespace culprit::runtime {

/// A report that still needs its place, and finish_report().
struct diagnosis {
  failure_report report;
  wording words;
};

int current_device(const culprit_cudart& cudart);

/// Nothing if the size is within the current device's limits.
std::optional<diagnosis> diagnose_grid(const culprit_cudart& cudart, index3 grid);
std::optional<diagnosis> diagnose_block(const culprit_cudart& cudart, index3 block);

/// CUDA 13 gives one code for every bad configuration, so this goes by the numbers.
diagnosis diagnose_launch(const launch_note& note);

/// `function` is empty if it is not known.
diagnosis diagnose_call(const culprit_cudart& cudart, cudaError_t status, const std::string& function);

} // namespace culprit::runtime
