// The kernels under test, with asserts where people put them: on indices that come from data, in accessors, and on
// what a kernel assumes of its launch.
#pragma once

#include "checks.h"

constexpr int block_size = 256;
constexpr int tile = 16;
constexpr int stencil_radius = 2;
constexpr int bins = 256;

template <class T> struct matrix {
  T* data;
  int rows, columns;

  __device__ T& at(int row, int column CHECK_PARAMS) const {
    assert(row >= 0 && row < rows);
    assert(column >= 0 && column < columns);
    return data[row * columns + column];
  }
};

struct csr_matrix {
  const int* row_start;
  const int* column;
  const float* value;
  int rows, columns, nonzeros;
};

__global__ void gather(float* out, const float* table, int table_size, const int* index, int n CHECK_PARAMS) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  assert(index[i] >= 0);
  assert(index[i] < table_size);
  out[i] = table[index[i]];
}

__host__ __device__ constexpr float stencil_weight(int dy, int dx) { return float(9 - dy * dy - dx * dx); }

/// `in` is larger than `out` by the radius on every side.
__global__ void stencil(matrix<float> out, matrix<const float> in CHECK_PARAMS) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out.columns || y >= out.rows) return;
  float sum = 0;
  for (int dy = -stencil_radius; dy <= stencil_radius; ++dy)
    for (int dx = -stencil_radius; dx <= stencil_radius; ++dx)
      sum += stencil_weight(dy, dx) * in.at(y + stencil_radius + dy, x + stencil_radius + dx CHECK_ARGS);
  out.at(y, x CHECK_ARGS) = sum;
}

__global__ void gemm(matrix<float> c, matrix<const float> a, matrix<const float> b CHECK_PARAMS) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  assert(a.columns == b.rows);
  assert(a.columns % tile == 0);
  const int row = blockIdx.y * tile + threadIdx.y;
  const int column = blockIdx.x * tile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < a.columns; start += tile) {
    a_tile[threadIdx.y][threadIdx.x] = a.at(row, start + threadIdx.x CHECK_ARGS);
    b_tile[threadIdx.y][threadIdx.x] = b.at(start + threadIdx.y, column CHECK_ARGS);
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  c.at(row, column CHECK_ARGS) = sum;
}

__global__ void spmv(float* y, csr_matrix a, const float* x CHECK_PARAMS) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= a.rows) return;
  const int begin = a.row_start[row];
  const int end = a.row_start[row + 1];
  assert(begin <= end);
  assert(end <= a.nonzeros);
  float sum = 0;
  for (int k = begin; k < end; ++k) {
    const int column = a.column[k];
    assert(column >= 0 && column < a.columns);
    sum += a.value[k] * x[column];
  }
  y[row] = sum;
}

/// One sum per block, of weights that must not be negative or NaN.
__global__ void reduction(float* sums, const float* weights, int n CHECK_PARAMS) {
  __shared__ float warp_sums[block_size / 32];
  assert(blockDim.x == block_size);
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float weight = weights[i];
    assert(weight >= 0.0F);
    sum += weight;
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < block_size / 32; ++warp) sum += warp_sums[warp];
  sums[blockIdx.x] = sum;
}

/// The inclusive prefix sums of each block's counts.
__global__ void scan(unsigned* out, const unsigned* counts, int n CHECK_PARAMS) {
  __shared__ unsigned partial[2][block_size];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  assert(blockDim.x == block_size);
  assert(i < n);
  unsigned sum = counts[i];
  int side = 0;
  for (unsigned distance = 1; distance < block_size; distance *= 2, side ^= 1) {
    partial[side][threadIdx.x] = sum;
    __syncthreads();
    const unsigned before = threadIdx.x >= distance ? partial[side][threadIdx.x - distance] : 0;
    assert(sum + before >= sum && "overflow");
    sum += before;
  }
  out[i] = sum;
}

/// One histogram per block.
__global__ void histogram(unsigned* out, const int* labels, int n CHECK_PARAMS) {
  __shared__ unsigned counts[bins];
  assert(blockDim.x == bins);
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const int label = labels[i];
    assert(label >= 0);
    assert(label < bins);
    atomicAdd(&counts[label], 1U);
  }
  __syncthreads();
  out[blockIdx.x * bins + threadIdx.x] = counts[threadIdx.x];
}

/// The register-heavy one: each thread filters its column of `signal`, with `taps` sums in flight, and picks the gain
/// of each step from a table by the sample's value.
template <int taps>
__global__ void filter(unsigned* out, matrix<const unsigned> signal, const unsigned* gains,
                       unsigned levels CHECK_PARAMS) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x;
  if (channel >= signal.columns) return;
  unsigned state[taps] = {};
  for (int step = 0; step < signal.rows; ++step) {
    const unsigned sample = signal.at(step, channel CHECK_ARGS);
    assert(sample < levels);
    const unsigned gain = gains[sample];
    state[0] = state[0] * gain + sample;
#pragma unroll
    for (int tap = 1; tap < taps; ++tap) state[tap] = state[tap] * gain + state[tap - 1];
  }
  out[channel] = state[taps - 1];
}
