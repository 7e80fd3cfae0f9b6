// Work on another stream waits for a write that the failed thread never makes. hang_timeout ends it, wherever the host is.
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
//
// A report that has called the GPU usable is corrected.
// RUN: %exit_of env CULPRIT_OPTIONS=check=deferred %t the_host_has_already_caught_the_failure | %check
// CHECK: about the failure at {{.*}}delivery.h:{{[0-9]+}}: work that may have been waiting for it was still running after hang_timeout
// CHECK: status 0
#include "delivery.h"

/// It reads the clock so that the simulator does not end it as a deadlock.
__global__ void consume(const volatile int* input) {
  while (*input == 0 && clock64() >= 0) {
  }
}

void discard_a_wait(cudaStream_t stream) noexcept { cudaStreamSynchronize(stream); }

enum class launched_first { consumer, producer };

/// `wait` is given the stream of a consumer that never ends. It must come back with an error.
template <class Wait> void expect_ended(Wait wait, launched_first first = launched_first::consumer) {
  const report_file reports;
  producer work;
  const cudaStream_t consumer = new_stream(cudaStreamDefault);

  // CUDA loads a kernel at its first launch, and may wait for the device to do so.
  work.expect_usable();
  consume<<<1, 1, 0, consumer>>>(work.out);
  cudaDeviceSynchronize();
  cudaMemset(work.out, 0, sizeof(int));
  cudaDeviceSynchronize();

  culprit::configure("hang_timeout=0.3:wait=0.01");
  if (first == launched_first::producer) {
    work.fail();
    discard_a_wait(work.stream);
  }
  consume<<<1, 1, 0, consumer>>>(work.out);
  EXPECT_EQ(OUTCOME(cudaStreamQuery(consumer)), "cudaErrorNotReady");
  if (first == launched_first::consumer) work.fail();
  EXPECT(OUTCOME(wait(work, consumer)) != "cudaSuccess");
  reports.expect_first_is_the_assert();
  EXPECT_HAS(culprit::last_report().message, "value > 0");
  EXPECT(!culprit::last_report().context_alive);
}

SCENARIO(the_host_waits_for_the_consumer) {
  expect_ended([](producer&, cudaStream_t consumer) { return cudaStreamSynchronize(consumer); });
}

SCENARIO(the_host_polls_the_consumer) {
  expect_ended([](producer&, cudaStream_t consumer) { return when_done([&] { return cudaStreamQuery(consumer); }); });
}

SCENARIO(the_host_waits_for_the_device) {
  expect_ended([](producer&, cudaStream_t) { return cudaDeviceSynchronize(); });
}

SCENARIO(the_host_copies) {
  int result = 0;
  expect_ended(
      [&](producer& work, cudaStream_t) { return cudaMemcpy(&result, work.out, sizeof result, cudaMemcpyDefault); });
}

SCENARIO(the_host_frees) {
  int* const spare = on_device<int>();
  expect_ended([&](producer&, cudaStream_t) { return cudaFree(spare); });
}

SCENARIO(the_consumer_is_launched_after_a_failure_that_nobody_was_told_of) {
  expect_ended([](producer&, cudaStream_t consumer) { return cudaStreamSynchronize(consumer); },
               launched_first::producer);
}

SCENARIO(the_host_has_already_caught_the_failure) {
  expect_ended([](producer& work, cudaStream_t consumer) {
    EXPECT_TOLD(cudaStreamSynchronize(work.stream));
    return cudaStreamSynchronize(consumer);
  });
}
