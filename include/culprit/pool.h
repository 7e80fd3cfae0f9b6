// Lets a pool allocator tell --bounds of the blocks that it hands out. docs/bounds.md has an example.
#pragma once

#include <cstddef>
#include <cuda_runtime_api.h>

/// The runtime defines it. It is weak, so that a program which is built without culprit needs no library.
extern "C" __attribute__((weak, visibility("hidden"))) void culprit_mark_block(const void* pointer, std::size_t bytes,
                                                                               cudaStream_t stream);

namespace culprit {
namespace detail {
static inline void mark_block(const void* pointer, std::size_t bytes, cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) stream = cudaStreamPerThread;
#endif
  if (culprit_mark_block) culprit_mark_block(pointer, bytes, stream);
}
} // namespace detail

/// Pointers into these bytes are held to them, in work that is given to the device from now on.
static inline void mark_allocated(const void* pointer, std::size_t bytes, cudaStream_t stream = nullptr) {
  if (bytes) detail::mark_block(pointer, bytes, stream);
}

/// Work that is given to the device from now on may not use the block that starts at `pointer`. Earlier work still may.
static inline void mark_freed(const void* pointer, cudaStream_t stream = nullptr) {
  detail::mark_block(pointer, 0, stream);
}

} // namespace culprit
