// It includes nothing of PyTorch's, as the kernels of many extensions do not.
#include <cuda_runtime.h>

__global__ void fill_kernel(float* x, long count) {
  const long i = blockIdx.x * long(blockDim.x) + threadIdx.x;
  if (i < count) x[i] = 7;
}

void fill(float* x, long count, cudaStream_t stream) { fill_kernel<<<count / 128 + 1, 128, 0, stream>>>(x, count); }
