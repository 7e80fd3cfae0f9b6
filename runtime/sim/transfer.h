// Copies and fills, of up to three dimensions.
#pragma once

#include "runtime/sim/machine.h"

namespace culprit::sim {

/// Rows of bytes, in slices.
struct strided {
  u64 address = 0;
  u64 row_pitch = 0, slice_pitch = 0;
};

enum class blocking : bool { no, yes };

/// Follows CUDA's rules for pageable memory: a source is read before the call returns, and a destination written.
cudaError_t copy(strided to, strided from, cudaExtent size, cudaMemcpyKind kind, cudaStream_t handle, blocking mode);
cudaError_t fill(strided to, int value, cudaExtent size, cudaStream_t handle, blocking mode);

/// The address `offset` bytes into a variable, which must have `size` more. Sets the last error.
cudaError_t locate_in_symbol(const void* shadow, std::size_t offset, std::size_t size, u64& address);

} // namespace culprit::sim
