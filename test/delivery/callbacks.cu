// Behind a failed launch, a host function is skipped and a callback gets the code.
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

#include <atomic>

constexpr int not_called = -1;
std::atomic<int> calls{0}, status{not_called};

void count_call(void*) { ++calls; }
void note_status(cudaStream_t, cudaError_t code, void*) { status = code; }

SCENARIO(a_host_function_is_skipped) {
  producer work;
  for (const bool late : {false, true}) {
    work.fail();
    if (late) work.let_it_fail();
    EXPECT_SUCCESS(cudaLaunchHostFunc(work.stream, count_call, nullptr));
    EXPECT_TOLD(cudaStreamSynchronize(work.stream));
    work.expect_usable();
    EXPECT_EQ(calls, 0);
  }
}

SCENARIO(a_host_function_behind_an_event_is_skipped) {
  producer work;
  const cudaStream_t other = new_stream();
  const cudaEvent_t event = new_event();
  work.fail();
  cudaEventRecord(event, work.stream);
  cudaStreamWaitEvent(other, event);
  cudaLaunchHostFunc(other, count_call, nullptr);
  EXPECT_TOLD(cudaStreamSynchronize(other));
  work.expect_usable();
  EXPECT_EQ(calls, 0);
}

SCENARIO(host_functions_before_beside_and_after_the_failure_run) {
  producer work;
  const cudaStream_t other = new_stream();
  cudaLaunchHostFunc(work.stream, count_call, nullptr);
  work.fail();
  work.let_it_fail();
  EXPECT_EQ(calls, 1);

  cudaLaunchHostFunc(other, count_call, nullptr);
  EXPECT_SUCCESS(cudaStreamSynchronize(other));
  EXPECT_EQ(calls, 2);

  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  cudaLaunchHostFunc(work.stream, count_call, nullptr);
  EXPECT_SUCCESS(cudaStreamSynchronize(work.stream));
  EXPECT_EQ(calls, 3);
}

SCENARIO(a_callback_gets_the_code_though_nobody_waits) {
  producer work;
  work.fail();
  cudaStreamAddCallback(work.stream, note_status, nullptr, 0);
  while (status == not_called) sleep_for(0.001);
  EXPECT_EQ(status, cudaErrorAssert);
  // The callback was a wait, so this one may be told or not.
  const std::string outcome = OUTCOME(cudaStreamSynchronize(work.stream));
  EXPECT(outcome == "told" || outcome == "cudaSuccess");
  work.expect_usable();
}

SCENARIO(a_callback_and_a_waiting_thread_are_both_told) {
  producer work;
  work.fail();
  cudaStreamAddCallback(work.stream, note_status, nullptr, 0);
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  work.expect_usable();
  EXPECT_EQ(status, cudaErrorAssert);
}

SCENARIO(the_launchers_first_callback_is_told_though_another_thread_was) {
  producer work;
  work.fail();
  std::thread([&] { EXPECT_TOLD(cudaStreamSynchronize(work.stream)); }).join();
  for (const cudaError_t wanted : {cudaErrorAssert, cudaSuccess}) {
    status = not_called;
    cudaStreamAddCallback(work.stream, note_status, nullptr, 0);
    while (status == not_called) sleep_for(0.001);
    EXPECT_EQ(status, wanted);
  }
}

SCENARIO(a_callback_on_another_stream_gets_success) {
  producer work;
  const cudaStream_t other = new_stream();
  work.fail();
  work.let_it_fail();
  cudaStreamAddCallback(other, note_status, nullptr, 0);
  EXPECT_SUCCESS(cudaStreamSynchronize(other));
  EXPECT_EQ(status, cudaSuccess);
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
}
