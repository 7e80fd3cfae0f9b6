// Each context on a device has its own failures, and takes its state along when it ends.
// REQUIRES: gpu
// RUN: %scenarios %s %with_driver -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

#include <cuda.h>

/// Makes a context on device 0, and makes it current.
CUcontext new_context() {
  CUcontext context = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
#if CUDA_VERSION >= 13000
  EXPECT_EQ(cuCtxCreate(&context, nullptr, 0, 0), CUDA_SUCCESS);
#else
  EXPECT_EQ(cuCtxCreate(&context, 0, 0), CUDA_SUCCESS);
#endif
  return context;
}

void fail_and_recover(producer& work, int value) {
  EXPECT_EQ(RAISED(assertion_error, work.succeed_on(work.stream, value)).values, "value=" + text_of(value));
  work.expect_usable();
}

SCENARIO(two_contexts_take_turns) {
  const CUcontext first = new_context();
  producer in_first;
  const CUcontext second = new_context();
  producer in_second;
  for (int round = 0; round < 3; ++round) {
    cuCtxSetCurrent(first);
    fail_and_recover(in_first, -1);
    cuCtxSetCurrent(second);
    fail_and_recover(in_second, -2);
  }
}

SCENARIO(a_wait_in_another_context_is_not_told) {
  producer in_primary;
  CUcontext primary = nullptr;
  cuCtxGetCurrent(&primary);
  const CUcontext second = new_context();
  producer in_second;
  in_second.expect_usable();

  cuCtxSetCurrent(primary);
  in_primary.fail_on(nullptr);
  in_primary.let_it_fail();
  cuCtxSetCurrent(second);
  in_second.expect_usable();
  cuCtxSetCurrent(primary);
  EXPECT_TOLD(cudaDeviceSynchronize());
  in_primary.expect_usable();
}

SCENARIO(a_destroyed_context_leaves_nothing_behind) {
  for (int round = 1; round <= 3; ++round) {
    const CUcontext context = new_context();
    producer work;
    fail_and_recover(work, -round);
    EXPECT_EQ(cuCtxDestroy(context), CUDA_SUCCESS);
    // Time for a background thread to touch the memory that went with the context.
    sleep_for(0.2);
  }
  producer in_primary;
  fail_and_recover(in_primary, -4);
}

SCENARIO(a_failure_that_is_pending_in_a_destroyed_context_is_reported) {
  const report_file reports;
  const CUcontext context = new_context();
  producer work;
  work.fail();
  work.let_it_fail();
  // It is a wait that culprit does not see, so the failure becomes CUDA's own sticky error.
  cuCtxDestroy(context);
  sleep_for(2.5);
  reports.expect_first_is_the_assert();
}

SCENARIO(the_driver_resets_the_primary_context) {
  for (int round = 1; round <= 3; ++round) {
    EXPECT_SUCCESS(cudaSetDevice(0));
    producer work;
    fail_and_recover(work, -round);
    EXPECT_EQ(cuDevicePrimaryCtxReset(0), CUDA_SUCCESS);
    CUcontext primary = nullptr;
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&primary, 0), CUDA_SUCCESS);
  }
}
