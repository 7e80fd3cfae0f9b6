// The one table of CUDA and OpenCL error codes, shared by the runtime, <culprit/opencl.h> and `culprit explain`.
// It needs neither CUDA's headers nor OpenCL's.
#pragma once

#include "code_info.h"
#include "codes_cuda.h"
#include "codes_opencl.h"

#include <array>

namespace culprit {
namespace detail {

inline std::array<code_family, 3> code_families() {
  return {{code_family::cuda, code_family::opencl_host, code_family::opencl_device}};
}

/// Every code of a family, from 0 outwards.
inline code_range codes_of(code_family family) {
  if (family == code_family::cuda) return cuda_codes();
  return family == code_family::opencl_host ? opencl_host_codes() : opencl_device_codes();
}

/// The family's first code with this number, or null.
inline const code_info* find_code(code_family family, int number) {
  for (const code_info& code : codes_of(family))
    if (code.number == number) return &code;
  return nullptr;
}

} // namespace detail
} // namespace culprit
