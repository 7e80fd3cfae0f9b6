// A failure goes to the threads whose waits cover it, whichever thread launched the kernel.
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

#include <atomic>
#include <pthread.h>

template <class Body> void in_threads(int count, Body body) {
  std::vector<std::thread> threads;
  for (int index = 0; index < count; ++index) threads.emplace_back(body, index);
  for (std::thread& thread : threads) thread.join();
}

SCENARIO(a_thread_that_did_not_launch_is_told_and_so_is_the_one_that_did) {
  producer work;
  work.fail();
  std::thread([&] { EXPECT_TOLD(cudaStreamSynchronize(work.stream)); }).join();
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  work.expect_usable();
}

SCENARIO(a_failure_outlives_the_thread_that_launched) {
  producer work;
  std::thread([&] { work.fail_on(cudaStreamPerThread); }).join();
  EXPECT_TOLD(cudaDeviceSynchronize());
  work.expect_usable();
}

SCENARIO(all_waiting_threads_are_told_and_it_is_reported_once) {
  const report_file reports;
  producer work;
  work.expect_usable();
  culprit::configure("wait=0.01");

  // The host function keeps the kernel from starting until all the threads wait.
  static std::atomic<int> waiting{0};
  const cudaHostFn_t gate = [](void*) {
    while (waiting < 4) sleep_for(0.001);
    sleep_for(0.5);
  };
  const cudaEvent_t event = new_event();
  cudaLaunchHostFunc(work.stream, gate, nullptr);
  work.fail();
  cudaEventRecord(event, work.stream);
  in_threads(4, [&](int index) {
    ++waiting;
    if (index < 2) EXPECT_TOLD(cudaStreamSynchronize(work.stream));
    if (index == 2) EXPECT_TOLD(cudaEventSynchronize(event));
    if (index == 3) EXPECT_TOLD(cudaDeviceSynchronize());
  });
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  work.expect_usable();
  EXPECT_EQ(reports.lines().size(), 1);
}

SCENARIO(equal_launches_of_two_threads_are_told_apart) {
  culprit::configure("log=silent");
  producer work[2];
  pthread_barrier_t together;
  pthread_barrier_init(&together, nullptr, 2);
  in_threads(2, [&](int index) {
    producer& mine = work[index];
    for (int round = 1; round <= 200; ++round) {
      // In turn: neither thread fails, the first, the second, both.
      const bool fails = round >> index & 1;
      const std::string label = "thread " + text_of(index) + " round " + text_of(round);
      const int value = fails ? -(2 * round + index) : round;
      const auto request = [&] { return mine.succeed_on(mine.stream, value); };
      pthread_barrier_wait(&together);
      if (!fails) {
        EXPECT_SUCCESS(request());
        continue;
      }
      const auto report = RAISED(assertion_error, culprit::with_context(label, request));
      EXPECT_EQ(report.values, "value=" + text_of(value));
      EXPECT_EQ(report.context, label);
    }
  });
  work[0].expect_usable();
}
