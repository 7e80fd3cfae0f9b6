// The extension that pytorch_step.py loads: a shared library with one operation, and none of PyTorch's headers.
#include <cassert>
#include <cstdint>
#include <cuda_runtime.h>

__global__ void take_kernel(const float* values, int size, const std::int64_t* index, float* out) {
  assert(index[threadIdx.x] < size);
  out[threadIdx.x] = values[index[threadIdx.x]];
}

/// Queues `out = values[index]`, for tensors of `size` elements each.
extern "C" void take(const float* values, int size, const std::int64_t* index, float* out, cudaStream_t stream) {
  take_kernel<<<1, size, 0, stream>>>(values, size, index, out);
}
