// A wait is told of a failure if, and only if, it cannot return before the failed launch has ended.
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

__device__ int symbol;

/// Makes a launch fail on `stream`, twice: `wait` comes at once, and then long after the failure.
#define EXPECT_COVERED(work, stream, ...)                                                                              \
  for (const bool late : {false, true}) {                                                                              \
    work.fail_on(stream);                                                                                              \
    if (late) work.let_it_fail();                                                                                      \
    EXPECT_TOLD(__VA_ARGS__);                                                                                          \
    work.expect_usable();                                                                                              \
  }

/// The same for a wait that must succeed, and must leave the failure to a wait on its own stream.
#define EXPECT_NOT_COVERED(work, stream, ...)                                                                          \
  for (const bool late : {false, true}) {                                                                              \
    work.fail_on(stream);                                                                                              \
    if (late) work.let_it_fail();                                                                                      \
    EXPECT_SUCCESS(__VA_ARGS__);                                                                                       \
    EXPECT_TOLD(cudaStreamSynchronize(stream));                                                                        \
    work.expect_usable();                                                                                              \
  }

cudaEvent_t recorded_on(cudaStream_t stream) {
  const cudaEvent_t event = new_event();
  EXPECT_SUCCESS(cudaEventRecord(event, stream));
  return event;
}

/// Makes `stream` wait for what is now on `earlier`.
cudaStream_t behind(cudaStream_t earlier, cudaStream_t stream) {
  EXPECT_SUCCESS(cudaStreamWaitEvent(stream, recorded_on(earlier)));
  return stream;
}

cudaError_t poll_stream(cudaStream_t stream) {
  return when_done([&] { return cudaStreamQuery(stream); });
}

cudaError_t poll_event(cudaEvent_t event) {
  return when_done([&] { return cudaEventQuery(event); });
}

cudaError_t read_back(const int* from) {
  int result = 0;
  return cudaMemcpy(&result, from, sizeof result, cudaMemcpyDeviceToHost);
}

SCENARIO(its_stream_and_its_device) {
  producer work;
  EXPECT_COVERED(work, work.stream, cudaStreamSynchronize(work.stream));
  EXPECT_COVERED(work, work.stream, cudaDeviceSynchronize());
  EXPECT_COVERED(work, work.stream, poll_stream(work.stream));
}

SCENARIO(another_stream) {
  producer work;
  const cudaStream_t other = new_stream();
  EXPECT_NOT_COVERED(work, work.stream, cudaStreamSynchronize(other));
  EXPECT_NOT_COVERED(work, work.stream, poll_stream(other));
  EXPECT_NOT_COVERED(work, work.stream, cudaEventSynchronize(recorded_on(other)));
}

SCENARIO(an_equal_launch_on_another_stream) {
  producer bad, good;
  EXPECT_NOT_COVERED(bad, bad.stream, good.succeed_on(good.stream));
}

SCENARIO(two_blocking_streams_do_not_wait_for_each_other) {
  producer bad, good;
  const cudaStream_t one = new_stream(cudaStreamDefault), other = new_stream(cudaStreamDefault);
  EXPECT_NOT_COVERED(bad, one, good.succeed_on(other));
}

SCENARIO(an_event_recorded_after_the_launch) {
  producer work;
  EXPECT_COVERED(work, work.stream, cudaEventSynchronize(recorded_on(work.stream)));
  EXPECT_COVERED(work, work.stream, poll_event(recorded_on(work.stream)));
}

SCENARIO(an_event_recorded_with_flags) {
  producer work;
  const cudaEvent_t event = new_event();
  work.fail();
  EXPECT_SUCCESS(cudaEventRecordWithFlags(event, work.stream, cudaEventRecordDefault));
  EXPECT_TOLD(cudaEventSynchronize(event));
  work.expect_usable();
}

SCENARIO(an_event_recorded_before_the_launch) {
  producer work;
  const cudaEvent_t event = recorded_on(work.stream);
  EXPECT_NOT_COVERED(work, work.stream, cudaEventSynchronize(event));
  EXPECT_NOT_COVERED(work, work.stream, poll_event(event));
}

SCENARIO(an_event_stands_for_its_latest_record) {
  producer work;
  const cudaStream_t other = new_stream();
  work.fail();
  const cudaEvent_t event = recorded_on(work.stream);
  EXPECT_SUCCESS(cudaEventRecord(event, other));
  work.let_it_fail();
  EXPECT_SUCCESS(cudaEventSynchronize(event));
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
}

SCENARIO(a_stream_that_waits_for_its_event) {
  producer work;
  const cudaStream_t second = new_stream(), third = new_stream();
  EXPECT_COVERED(work, work.stream, cudaStreamSynchronize(behind(work.stream, second)));
  EXPECT_COVERED(work, work.stream, poll_stream(behind(behind(work.stream, second), third)));
}

SCENARIO(waiting_for_an_event_orders_one_way_only) {
  producer work;
  const cudaStream_t other = new_stream();
  behind(other, work.stream);
  EXPECT_NOT_COVERED(work, work.stream, cudaStreamSynchronize(other));
  behind(work.stream, other);
  EXPECT_NOT_COVERED(work, work.stream, cudaStreamSynchronize(other));
}

SCENARIO(the_legacy_stream_and_blocking_streams_wait_for_each_other) {
  producer bad, good;
  const cudaStream_t blocking = new_stream(cudaStreamDefault);
  EXPECT_COVERED(bad, blocking, read_back(bad.out));
  EXPECT_COVERED(bad, blocking, cudaStreamSynchronize(cudaStreamLegacy));
  EXPECT_COVERED(bad, nullptr, good.succeed_on(blocking));
}

SCENARIO(the_legacy_stream_and_other_streams_do_not) {
  producer bad, good;
  EXPECT_NOT_COVERED(bad, bad.stream, read_back(good.out));
  EXPECT_NOT_COVERED(bad, bad.stream, cudaStreamSynchronize(nullptr));
  EXPECT_NOT_COVERED(bad, nullptr, good.succeed_on(good.stream));
}

SCENARIO(each_thread_has_its_own_per_thread_stream) {
  producer bad, good;
  EXPECT_COVERED(bad, cudaStreamPerThread, read_back(bad.out));
  bad.fail_on(cudaStreamPerThread);
  bad.let_it_fail();
  std::thread([&] { EXPECT_SUCCESS(good.succeed_on(cudaStreamPerThread)); }).join();
  EXPECT_TOLD(cudaStreamSynchronize(cudaStreamPerThread));
}

SCENARIO(blocking_copies) {
  producer work;
  int result = 0;
  const size_t size = sizeof result;
  EXPECT_COVERED(work, nullptr, read_back(work.out));
  EXPECT_COVERED(work, nullptr, cudaMemcpy2D(&result, size, work.out, size, size, 1, cudaMemcpyDeviceToHost));
  EXPECT_COVERED(work, nullptr, cudaMemcpyFromSymbol(&result, symbol, size));
}

SCENARIO(an_asynchronous_copy_to_pageable_memory_is_a_wait) {
  producer work;
  int result = 0;
  const size_t size = sizeof result;
  const cudaStream_t other = new_stream();
  EXPECT_COVERED(work, work.stream, cudaMemcpyAsync(&result, work.out, size, cudaMemcpyDeviceToHost, work.stream));
  EXPECT_COVERED(work, work.stream, cudaMemcpyAsync(&result, work.out, size, cudaMemcpyDefault, work.stream));
  EXPECT_NOT_COVERED(work, work.stream, cudaMemcpyAsync(&result, work.out, size, cudaMemcpyDeviceToHost, other));
}

SCENARIO(freeing_waits_for_the_device) {
  producer work;
  int* const spare[] = {on_device<int>(), on_device<int>()};
  EXPECT_COVERED(work, work.stream, cudaFree(spare[late]));
}

SCENARIO(a_destroyed_stream_does_not_take_its_failure_along) {
  producer work;
  const cudaStream_t stream = new_stream();
  work.fail_on(stream);
  EXPECT_SUCCESS(cudaStreamDestroy(stream));
  // CUDA may give the new stream the old one's handle.
  EXPECT_SUCCESS(cudaStreamSynchronize(new_stream()));
  EXPECT_TOLD(cudaDeviceSynchronize());
  work.expect_usable();
}

SCENARIO(two_streams_each_get_their_own_failure) {
  producer first, second;
  culprit::with_context("first", [&] { first.fail(); });
  culprit::with_context("second", [&] { second.fail(); });
  EXPECT_EQ(RAISED(assertion_error, cudaStreamSynchronize(second.stream)).context, "second");
  EXPECT_EQ(RAISED(assertion_error, cudaStreamSynchronize(first.stream)).context, "first");
  first.expect_usable();
}

SCENARIO(a_copy_to_pageable_memory_tells_equal_launches_apart) {
  producer work;
  int result = 0;
  const auto serve = [&](const char* label, int value) {
    culprit::with_context(label, [&] { produce<<<1, 1, 0, work.stream>>>(work.out, value, work.started); });
    cudaMemcpyAsync(&result, work.out, sizeof result, cudaMemcpyDeviceToHost, work.stream);
  };
  serve("good", 1);
  EXPECT_EQ(RAISED(assertion_error, serve("bad", -1)).context, "bad");
}
