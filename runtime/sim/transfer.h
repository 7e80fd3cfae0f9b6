// Copies and fills, of up to three dimensions.
#pragma once

#include "runtime/sim/machine.h"

namespace culprit::sim {

enum class blocking : bool { no, yes };

/// Follows CUDA's rules for pageable memory: a source is read before the call returns, and a destination written.
cudaError_t copy(strided to, strided from, cudaExtent size, cudaMemcpyKind kind, cudaStream_t handle, blocking mode);
cudaError_t copy(const cudaMemcpy3DParms& asked, cudaStream_t handle, blocking mode);
cudaError_t fill(strided to, int value, cudaExtent size, cudaStream_t handle, blocking mode);

// These check the work of a graph's node.

cudaError_t prepare_copy(session& s, const cudaMemcpy3DParms& asked, work& prepared);
cudaError_t prepare_fill(session& s, const cudaMemsetParams& asked, work& prepared);

/// A copy of bytes that follow one another.
cudaMemcpy3DParms linear_copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind);

/// The address `offset` bytes into a variable, which must have `size` more. Sets the last error.
cudaError_t locate_in_symbol(const void* shadow, std::size_t offset, std::size_t size, u64& address);

} // namespace culprit::sim
