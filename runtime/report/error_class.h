// The exception classes as values, and the class that fits a code of CUDA's.
#pragma once

#include "runtime/interface/binary.h"

#include <cstdint>
#include <driver_types.h>
#include <string>

namespace culprit::runtime {

enum class error_class : std::uint8_t {
#define CULPRIT_ERROR_CLASS(name, ...) name,
#include "culprit/detail/errors.def"
#undef CULPRIT_ERROR_CLASS
};

/// The class's name, which is also a report's `type`.
const char* name_of(error_class type);

/// The class of a code that comes with nothing else.
error_class class_of_code(cudaError_t status);

/// Such as "cudaErrorAssert".
std::string code_name(cudaError_t status);

/// What the code means, and its name in parentheses.
std::string code_text(const culprit_cudart& cudart, cudaError_t status);

/// Whether `status` means that the context is gone.
bool is_sticky(cudaError_t status);

} // namespace culprit::runtime
