// The names of kernels. They are noted as the program registers them, since a dead context can no longer be asked.
#pragma once

#include "runtime/core/names.h"

namespace culprit::runtime {

/// `function` is a kernel's host function, or its cudaKernel_t.
const function_name& name_of_kernel(const void* function);

/// The host function behind a cudaKernel_t; anything else is returned as it is.
const void* host_function_of(const void* function);

} // namespace culprit::runtime
