// A kernel that fails on demand, for programs built with culprit.
#pragma once

#include "checks.h"

__global__ void fail_below(unsigned first_good_block) { assert(blockIdx.x >= first_good_block); }

/// The microseconds from launching `blocks` blocks of 256 threads, of which the first `failing` fail, to the handler.
inline double time_failure_us(unsigned blocks, unsigned failing) {
  const double start = now_us();
  try {
    fail_below<<<blocks, 256>>>(failing);
    // Under check=deferred, this is where it is raised.
    require(cudaDeviceSynchronize());
  } catch (const std::runtime_error& e) {
    const double elapsed = now_us() - start;
    if (std::string(e.what()).find("assertion failed") == std::string::npos) throw;
    return elapsed;
  }
  throw std::logic_error("the failure was not raised");
}
