// A failing grid that has more blocks than the GPU can hold at once still ends, and leaves the GPU usable.
// REQUIRES: gpu
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

constexpr int blocks = 20000, threads = 1024;

/// Every `step`th thread fails, and the others count themselves.
__global__ void count_survivors(int* count, int step) {
  assert((blockIdx.x * blockDim.x + threadIdx.x) % step != 0);
  atomicAdd(count, 1);
}

void launch(producer& work, int step) noexcept { count_survivors<<<blocks, threads, 0, work.stream>>>(work.out, step); }

void expect_all_counted(int step) {
  producer work, beside;
  beside.expect_usable();
  launch(work, step);
  sleep_for(0.1);
  EXPECT_SUCCESS(beside.succeed_on(beside.stream));

  const auto report = RAISED(assertion_error, cudaStreamSynchronize(work.stream));
  EXPECT(report.context_alive);
  EXPECT_EQ(report.failed_threads, blocks * threads / step);
  int survivors = 0;
  EXPECT_SUCCESS(cudaMemcpy(&survivors, work.out, sizeof survivors, cudaMemcpyDeviceToHost));
  EXPECT_EQ(survivors, blocks * threads - blocks * threads / step);
  work.expect_usable();
}

SCENARIO(every_thread_fails) { expect_all_counted(1); }
SCENARIO(one_thread_of_each_block_fails) { expect_all_counted(threads); }
SCENARIO(only_the_first_thread_fails) { expect_all_counted(blocks * threads); }
