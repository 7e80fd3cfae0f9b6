// What the calls that take a kernel share.
#pragma once

#include "runtime/sim/machine.h"

namespace culprit::sim {

/// Finds the kernel of a host stub, and loads it on the current device.
cudaError_t load_kernel(session& s, const void* stub, kernel*& found);

cudaError_t check_shape(const kernel& code, const launch_shape& shape, int device);

/// Checks a launch on the current device, and copies its arguments.
cudaError_t prepare_launch(session& s, const cudaKernelNodeParams& asked, bool is_cooperative, work& prepared);

template <class F> cudaError_t with_kernel(const void* stub, F body) {
  return with_context([&](session& s) -> cudaError_t {
    kernel* found = nullptr;
    const cudaError_t error = load_kernel(s, stub, found);
    return error ? error : body(s, *found);
  });
}

} // namespace culprit::sim
