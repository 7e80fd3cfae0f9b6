// Ends a context in which a failed kernel is stuck, by launching a kernel that traps.
#pragma once

#include <cuda_runtime_api.h>

namespace culprit::runtime {

/// It goes through the driver, so that the program gains no kernel and the runtime is tied to no one cudart.
class context_ender {
public:
  /// Into the current context. It must be done early: loading a module waits for the kernels that are running.
  void load();
  /// False if the kernel is not loaded, as on the simulator.
  bool launch(cudaStream_t stream) const;

private:
  void* function_ = nullptr;
};

} // namespace culprit::runtime
