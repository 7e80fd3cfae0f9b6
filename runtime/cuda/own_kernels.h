// The runtime's own two kernels. They go through the driver, so that the program gains no kernel and the runtime is tied to
// no one cudart.
#pragma once

#include <cstdint>
#include <cuda_runtime_api.h>

namespace culprit::runtime {

/// A grid id from just before a launch's own.
struct grid_stamp {
  /// The launch's number, which is written last.
  std::uint64_t launch;
  std::uint64_t grid_id;
};

class own_kernels {
public:
  /// Into the current context. It must be done early: loading a module waits for the kernels that are running.
  void load();
  /// Traps, which ends a context in which a failed kernel is stuck. False if it cannot be launched, as on the simulator.
  bool end_context(cudaStream_t stream) const;
  /// Fills in `stamp`, which is in pinned memory, by the time that the next launch on `stream` starts.
  bool stamp(grid_stamp* stamp, grid_stamp* on_device, std::uint64_t launch, cudaStream_t stream) const;

private:
  bool launch(void* function, void** arguments, cudaStream_t stream) const;

  void *launch_kernel_ = nullptr, *end_context_ = nullptr, *stamp_ = nullptr;
};

} // namespace culprit::runtime
