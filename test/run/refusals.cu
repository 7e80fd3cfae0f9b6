// A refused launch is diagnosed from its configuration, the kernel and the device.
// RUN: %scenarios %s -o %t
// RUN: %t
// RUN: env CULPRIT_OPTIONS=check=deferred %t
#include "scenario.h"

__global__ void plain() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void tiled(int* out) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = 1;
  __syncthreads();
  *out = tile[*out];
}

std::string limit_of(const culprit::launch_error& error) {
  return text_of(error.requested()) + " > " + text_of(error.max());
}

SCENARIO(block_sizes) {
  using culprit::invalid_block_size;
  EXPECT_EQ(limit_of(THROWN(invalid_block_size, plain<<<1, 1025>>>())), "1025 > 1024");
  EXPECT_EQ(limit_of(THROWN(invalid_block_size, plain<<<1, dim3(33, 32)>>>())), "1056 > 1024");
  EXPECT_EQ(limit_of(THROWN(invalid_block_size, plain<<<1, dim3(1, 1, 65)>>>())), "65 > 64");
  EXPECT_EQ(THROWN(invalid_block_size, plain<<<1, 0>>>()).requested(), 0);
  EXPECT_EQ(limit_of(THROWN(invalid_block_size, bounded<<<1, 129>>>())), "129 > 128");
  EXPECT_HAS(culprit::last_report().message, "__launch_bounds__");
}

SCENARIO(grid_sizes) {
  using culprit::invalid_grid_size;
  EXPECT_EQ(limit_of(THROWN(invalid_grid_size, plain<<<dim3(1, 65536), 1>>>())), "65536 > 65535");
  EXPECT_EQ(limit_of(THROWN(invalid_grid_size, plain<<<1U << 31, 1>>>())), "2147483648 > 2147483647");
  EXPECT_EQ(THROWN(invalid_grid_size, plain<<<0, 1>>>()).requested(), 0);
}

SCENARIO(shared_memory) {
  int* out = on_device<int>();
  const auto error = THROWN(culprit::invalid_shared_memory, tiled<<<1, 1, 46000>>>(out));
  EXPECT_EQ(limit_of(error), "46000 > 45056");
  EXPECT_HAS(error.what(), "cudaFuncSetAttribute");
  cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 46000);
  tiled<<<1, 1, 46000>>>(out);
  EXPECT_HAS(THROWN(culprit::invalid_shared_memory, tiled<<<1, 1, 1 << 20>>>(out)).what(), "at most");
}

SCENARIO(the_report_names_the_launch_and_leaves_no_error_behind) {
  const auto report = RAISED(invalid_block_size, plain<<<7, 2000>>>());
  EXPECT_AT(report, "plain<<<7");
  EXPECT_EQ(report.kernel, "plain");
  EXPECT_EQ(report.launch->grid, "7,1,1");
  EXPECT(report.context_alive && !report.code_name.empty() && !report.thread);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

SCENARIO(a_launch_call_whose_result_is_read_keeps_its_refusal) {
  EXPECT(cudaLaunchKernel((void*)plain, 1, 2000, nullptr, 0, nullptr) != cudaSuccess);
  (void)cudaLaunchKernel((void*)plain, 1, 2000, nullptr, 0, nullptr);
  EXPECT(!culprit::last_report());
  EXPECT_EQ(RAISED(invalid_block_size, cudaLaunchKernel((void*)plain, 1, 2000, nullptr, 0, nullptr)).requested, 2000);
}

SCENARIO(an_older_error_is_not_blamed_and_is_kept) {
  (void)cudaSetDevice(99);
  plain<<<1, 1>>>();
  EXPECT(!culprit::last_report());
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
}

__global__ void takes(int) {}
int after_a_launch() {
  plain<<<1, 1>>>();
  return 1;
}

SCENARIO(a_launch_among_the_arguments_of_another) {
  const auto report = RAISED(invalid_block_size, takes<<<1, 2000>>>(after_a_launch()));
  EXPECT_EQ(report.kernel, "takes");
  EXPECT_AT(report, "takes<<<");
}
