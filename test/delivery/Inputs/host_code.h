// Host code that culprit does not rewrite.
#pragma once

#include <cuda_runtime_api.h>

namespace host_code {
cudaError_t wait(cudaStream_t stream);
cudaError_t read_back(const int* from);
void wait_and_discard(cudaStream_t stream);
void free_and_discard(void* memory);
/// Makes calls that do not wait, and discards their results.
void ask_and_discard();
cudaError_t take_last_error();
cudaError_t peek_at_last_error();
/// Waits for stream 0, in a file where that is the calling thread's own stream.
cudaError_t wait_for_per_thread_default();
} // namespace host_code
