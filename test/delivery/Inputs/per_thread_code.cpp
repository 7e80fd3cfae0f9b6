// This is what nvcc's `--default-stream per-thread` defines.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1
#include "host_code.h"

cudaError_t host_code::wait_for_per_thread_default() { return cudaStreamSynchronize(nullptr); }
