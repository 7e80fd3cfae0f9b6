#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>

#include <cassert>
#include <cstdint>

__global__ void take_kernel(const float* values, int64_t size, const int64_t* index, int64_t count, float* out) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i >= count) return;
  assert(index[i] >= 0);
  assert(index[i] < size);
  out[i] = values[index[i]];
}

void launch_take(const at::Tensor& values, const at::Tensor& index, at::Tensor& out) {
  constexpr int threads = 256;
  const int blocks = (index.numel() + threads - 1) / threads;
  take_kernel<<<blocks, threads, 0, c10::cuda::getCurrentCUDAStream()>>>(
      values.data_ptr<float>(), values.numel(), index.data_ptr<int64_t>(), index.numel(), out.data_ptr<float>());
}
