// Four of the kernels again, as much real code has them: every access goes through a span whose `operator[]` asserts.
#pragma once

#include "kernels.h"

template <class T> struct span {
  T* data;
  std::size_t size;
  CHECK_MEMBERS

  __device__ T& operator[](std::size_t index) const {
    assert(index < size);
    return data[index];
  }
};

template <class T> span<T> span_of(T* data, std::size_t size, [[maybe_unused]] const launch_check& check) {
  return {data, size CHECK_LAUNCH_ARGS(check)};
}

template <class T> span<T> span_of(matrix<T> whole, const launch_check& check) {
  return span_of(whole.data, whole.rows * whole.columns, check);
}

__global__ void span_gather(span<float> out, span<const float> table, span<const int> index) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < out.size) out[i] = table[index[i]];
}

/// `out` is `side` by `side`, and `in` is larger by the radius on every side.
__global__ void span_stencil(span<float> out, span<const float> in, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  const int padded = side + 2 * stencil_radius;
  float sum = 0;
  for (int dy = -stencil_radius; dy <= stencil_radius; ++dy)
    for (int dx = -stencil_radius; dx <= stencil_radius; ++dx)
      sum += stencil_weight(dy, dx) * in[(y + stencil_radius + dy) * padded + x + stencil_radius + dx];
  out[y * side + x] = sum;
}

__global__ void span_gemm(span<float> c, span<const float> a, span<const float> b, int side) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int row = blockIdx.y * tile + threadIdx.y;
  const int column = blockIdx.x * tile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < side; start += tile) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * side + start + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * side + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

__global__ void span_spmv(span<float> y, span<const int> row_start, span<const int> column, span<const float> value,
                          span<const float> x) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= y.size) return;
  const int end = row_start[row + 1];
  float sum = 0;
  for (int k = row_start[row]; k < end; ++k) sum += value[k] * x[column[k]];
  y[row] = sum;
}
