// The smallest useful kernel with an assert, for measuring what a launch costs.
#pragma once

#include "checks.h"

__global__ void tick(unsigned* counters, unsigned n CHECK_PARAMS) {
  assert(threadIdx.x < n);
  ++counters[threadIdx.x];
}

/// Launches `tick`, and proves afterwards that every launch ran.
class ticker {
public:
  void launch(cudaStream_t stream = nullptr) const {
    const launch_check check(1, stream);
    tick<<<1, threads, 0, stream>>>(counters_, threads CHECK_LAUNCH_ARGS(check));
    check.finish();
  }

  /// Throws unless the kernel ran `launches` times since the last call.
  void require_ran(long launches) {
    require_all_done();
    expected_ += static_cast<unsigned>(launches);
    unsigned count = 0;
    require(cudaMemcpy(&count, counters_, sizeof count, cudaMemcpyDeviceToHost));
    if (count != expected_) throw std::runtime_error("some launches did not run");
  }

private:
  static constexpr unsigned threads = 32;
  unsigned* counters_ = allocate<unsigned>(threads);
  unsigned expected_ = 0;
};
