// Baseline: one status word per block, cleared from the host before each launch and read back after it.
#pragma once

#include <algorithm>

#define CHECK_PARAMS , int* block_status
#define CHECK_ARGS , block_status
#define CHECK_MEMBERS int* block_status;
#define CHECK_LAUNCH_ARGS(check) , check.device_status()

__device__ inline void fail_block(int* block_status, int line) {
  block_status[blockIdx.y * gridDim.x + blockIdx.x] = line;
  asm volatile("exit;");
  __builtin_unreachable();
}

#undef assert
#define assert(condition) ((condition) ? (void)0 : fail_block(block_status, __LINE__))

class launch_check {
public:
  launch_check(dim3 grid, cudaStream_t stream) : blocks_(std::size_t{grid.x} * grid.y), stream_(stream) {
    if (blocks_ > max_blocks) throw std::length_error("the grid is larger than the status array");
    require(cudaMemcpyAsync(arrays().device, arrays().zeros, blocks_ * sizeof(int), cudaMemcpyHostToDevice, stream_));
  }

  int* device_status() const { return arrays().device; }

  void finish() const {
    int* const status = arrays().host;
    require(cudaMemcpyAsync(status, arrays().device, blocks_ * sizeof(int), cudaMemcpyDeviceToHost, stream_));
    // A graph gets both copies, but cannot wait for the second.
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    require(cudaStreamIsCapturing(stream_, &capture));
    if (capture != cudaStreamCaptureStatusNone) return;
    require(cudaStreamSynchronize(stream_));
    int any = 0;
    for (std::size_t i = 0; i < blocks_; ++i) any |= status[i];
    if (any != 0) throw std::runtime_error("a block failed");
  }

private:
  static constexpr std::size_t max_blocks = std::size_t{1} << 17;

  struct status_arrays {
    int* device = allocate<int>(max_blocks);
    int* zeros = pinned_zeros();
    int* host = pinned_zeros();
  };

  static int* pinned_zeros() {
    int* memory = nullptr;
    require(cudaMallocHost(&memory, max_blocks * sizeof(int)));
    std::fill_n(memory, max_blocks, 0);
    return memory;
  }

  static const status_arrays& arrays() {
    static const status_arrays instance;
    return instance;
  }

  std::size_t blocks_;
  cudaStream_t stream_;
};
