// culprit cannot see a wait that is made through the driver API. Such a wait gets an error and a report, never success.
// REQUIRES: gpu
// RUN: %scenarios %s %with_driver -o %t
// RUN: %in_each_mode %t
// RUN: %exit_of env CULPRIT_OPTIONS=check=deferred %t stream | %check
// CHECK: delivery.h:{{[0-9]+}}: assertion failed
// CHECK: the wait returned
#include "delivery.h"

#include <cuda.h>

template <class Wait> void expect_stopped(Wait wait) {
  const report_file reports;
  producer work;
  work.fail_on(nullptr);
  EXPECT(wait(work) != CUDA_SUCCESS);
  std::puts("the wait returned");
  reports.expect_first_is_the_assert();
}

SCENARIO(stream) {
  expect_stopped([](producer&) { return cuStreamSynchronize(nullptr); });
}

SCENARIO(context) {
  expect_stopped([](producer&) { return cuCtxSynchronize(); });
}

SCENARIO(query) {
  expect_stopped([](producer&) { return when_done([] { return cuStreamQuery(nullptr); }); });
}

SCENARIO(copy) {
  int result = 0;
  expect_stopped([&](producer& work) { return cuMemcpyDtoH(&result, CUdeviceptr(work.out), sizeof result); });
}

void fail_everywhere(producer& work) noexcept { produce<<<20000, 1024>>>(work.out, -1, work.started); }

SCENARIO(a_failing_grid_that_fills_the_gpu) {
  const report_file reports;
  producer work;
  fail_everywhere(work);
  EXPECT(cuCtxSynchronize() != CUDA_SUCCESS);
  reports.expect_first_is_the_assert();
}

SCENARIO(a_check_that_comes_in_time_keeps_the_gpu) {
  producer work;
  const cudaStream_t other = new_stream();
  work.fail();
  work.let_it_fail();
  EXPECT_EQ(cuStreamSynchronize(other), CUDA_SUCCESS);
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  sleep_for(2.5);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  work.expect_usable();
}

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void take_time(double seconds) {
  assert(seconds > 0);
  for (const unsigned long long start = nanoseconds(); nanoseconds() - start < seconds * 1e9;) {
  }
}

void expect_long_work_to_finish(producer& work) {
  take_time<<<1, 1, 0, work.stream>>>(2.5);
  EXPECT_EQ(cuStreamSynchronize(work.stream), CUDA_SUCCESS);
  work.expect_usable();
}

SCENARIO(long_correct_work_is_not_ended) {
  culprit::configure("hang_timeout=0.2");
  producer work;
  expect_long_work_to_finish(work);
}

SCENARIO(nor_is_long_work_that_starts_after_a_failure_was_caught) {
  culprit::configure("hang_timeout=0.2");
  producer work;
  EXPECT_TOLD(work.succeed_on(work.stream, -1));
  expect_long_work_to_finish(work);
}
