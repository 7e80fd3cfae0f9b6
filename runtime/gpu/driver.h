// The back end for NVIDIA's driver. It goes through the driver API, so that the program gains no kernel and the engine is tied
// to no one cudart.
#pragma once

#include "runtime/interface/binary.h"

namespace culprit::runtime {

extern const culprit_backend driver_backend;

inline const culprit_backend& backend_of(const culprit_cudart& cudart) {
  return cudart.backend ? *cudart.backend : driver_backend;
}

} // namespace culprit::runtime
