// Error handling as older CUDA code has it. Nothing here knows of culprit.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <stdexcept>

struct gpu_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws gpu_error if the last launch was refused.
void check_launch(const char* kernel);

#define LAUNCH(kernel, blocks, threads, ...)                                                                           \
  kernel<<<blocks, threads>>>(__VA_ARGS__);                                                                            \
  check_launch(#kernel)

#define CUDA_CHECK(call)                                                                                               \
  do {                                                                                                                 \
    const cudaError_t status = (call);                                                                                 \
    if (status != cudaSuccess) throw gpu_error(cudaGetErrorName(status));                                              \
  } while (0)

#define CHECK_OR_EXIT(call)                                                                                            \
  do {                                                                                                                 \
    if ((call) != cudaSuccess) {                                                                                       \
      std::printf("giving up after %s\n", #call);                                                                      \
      std::exit(3);                                                                                                    \
    }                                                                                                                  \
  } while (0)
