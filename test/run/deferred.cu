// check=deferred: a failure is raised at a later check, and still names its launch, or lists what it may have been.
// RUN: %scenarios %s -o %t
// RUN: env CULPRIT_OPTIONS=check=deferred %t
// RUN: rm -f %t.err && env CULPRIT_OPTIONS=check=deferred PRINTED_TO=%t.err %t uncollected 2> %t.err
#include "scenario.h"

#include <cassert>
#include <sys/stat.h>

__global__ void first(int n) { assert(n < 0); }
__global__ void second(int n) { assert(n < 0); }
__global__ void harmless() {}

/// No launch in here throws, so all of them are made before any failure is raised.
template <class Body> void enqueue(Body body) noexcept { body(); }

SCENARIO(the_one_launch_that_can_reach_the_site) {
  enqueue([] {
    harmless<<<1, 1>>>();
    first<<<2, 1>>>(1);
    second<<<2, 1>>>(-1);
    for (int i = 0; i < 4000; ++i) harmless<<<2, 1>>>();
  });
  const auto report = RAISED(assertion_error, cudaDeviceSynchronize());
  EXPECT_AT(*report.launch, "first<<<2, 1>>>(1)");
  EXPECT(report.candidates.empty());
}

SCENARIO(launches_are_told_apart_by_their_shape) {
  enqueue([] {
    first<<<3, 1>>>(-1);
    first<<<4, 1>>>(1);
    first<<<5, 1>>>(-1);
  });
  EXPECT_AT(*RAISED(assertion_error, cudaDeviceSynchronize()).launch, "first<<<4");
}

SCENARIO(equal_launches_are_never_guessed_between) {
  enqueue([] {
    first<<<1, 1>>>(-2);
    first<<<1, 1>>>(+2);
    first<<<1, 1>>>(-3);
  });
  const auto report = RAISED(assertion_error, cudaDeviceSynchronize());
  EXPECT_EQ(report.kernel, "first");
  EXPECT(static_cast<bool>(report.launch) == report.candidates.empty());
  std::string named = report.launch ? source_at(*report.launch) : "";
  for (const culprit::launch_info& candidate : report.candidates) named += source_at(candidate);
  EXPECT_HAS(named, "(+2)");
}

SCENARIO(a_launch_that_was_waited_for_is_no_candidate) {
  first<<<1, 1>>>(-4);
  cudaDeviceSynchronize();
  EXPECT_AT(*RAISED(assertion_error, first<<<1, 1>>>(+4); cudaDeviceSynchronize()).launch, "(+4)");
}

SCENARIO(each_failed_launch_is_raised_once_and_oldest_first) {
  enqueue([] {
    for (int n = 0; n < 100; ++n) (n % 2 ? first : second)<<<2, 8>>>(n);
  });
  for (int n = 0; n < 100; ++n) {
    const auto report = RAISED(assertion_error, cudaDeviceSynchronize());
    EXPECT_EQ(report.values, "n=" + text_of(n));
    EXPECT_EQ(report.kernel, n % 2 ? "first" : "second");
    EXPECT_EQ(report.failed_threads, 16);
  }
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

SCENARIO(a_label_outlives_its_scope) {
  culprit::with_context("epoch 3",
                        [] { culprit::with_context("layer 2", [] { enqueue([] { first<<<1, 1>>>(1); }); }); });
  EXPECT_EQ(RAISED(assertion_error, culprit::with_context("saving", [] { culprit::check(); })).context,
            "epoch 3, layer 2");
}

__global__ void wild(int* pointer) { *pointer = 1; }

SCENARIO(a_fault_lists_the_launches_in_flight) {
  const auto report = RAISED(memory_fault, harmless<<<1, 1>>>(); wild<<<1, 1>>>(nullptr); cudaDeviceSynchronize());
  EXPECT_EQ(report.launch ? report.launch->kernel : report.candidates.back().kernel, "wild");
}

NAMED_SCENARIO(uncollected) {
  enqueue([] { first<<<1, 1>>>(1); });
  // Only the watchdog can print it, since this thread makes no CUDA call until it has.
  for (struct stat printed = {}; printed.st_size == 0; usleep(10000)) stat(std::getenv("PRINTED_TO"), &printed);
  RAISED(assertion_error, culprit::check());
}
