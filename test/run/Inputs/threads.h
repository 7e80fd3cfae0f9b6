// Scenarios with several host threads and streams, for either value of the option `check`.
#pragma once

#include "scenario.h"

#include <cassert>
#include <thread>

template <int Worker> __global__ void work(int* cells, int n) {
  assert(n < 0);
  cells[threadIdx.x] = n;
}

template <class... Body> void in_parallel(Body... body) {
  std::thread threads[] = {std::thread(body)...};
  for (std::thread& thread : threads) thread.join();
}

/// Each worker has a kernel and a grid of its own, and fails in every `Period`th round.
template <int Worker, int Period> void worker() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  for (int round = 1; round <= 40; ++round) {
    // cudaFree would wait for the whole device, and so be told of the other workers' failures.
    int* cells = nullptr;
    cudaMallocAsync(&cells, 4 * sizeof(int), stream);
    const bool fails = round % Period == 0;
    const std::string label = "worker " + text_of(Worker) + " in round " + text_of(round);
    const auto result = culprit::try_with([&] {
      culprit::with_context(label, [&] { work<Worker><<<Worker + 1, 4, 0, stream>>>(cells, fails ? round : -1); });
      cudaStreamSynchronize(stream);
    });
    EXPECT_EQ(result.has_value(), !fails);
    cudaFreeAsync(cells, stream);
    if (!fails) continue;
    const culprit::failure_report& report = result.error().report();
    EXPECT_EQ(report.kernel, "work<" + text_of(Worker) + ">");
    EXPECT_EQ(report.values, "n=" + text_of(round));
    EXPECT_EQ(report.context, label);
    EXPECT_EQ(culprit::last_report().message, report.message);
  }
  cudaStreamDestroy(stream);
}

SCENARIO(each_thread_gets_its_own_failures) {
  in_parallel(worker<0, 1>, worker<1, 2>, worker<2, 7>, worker<3, 1000>);
  EXPECT(!culprit::last_report());
  culprit::check();
}

void leaves_a_failure() noexcept { work<4><<<1, 1>>>(nullptr, 4); }

SCENARIO(a_thread_that_has_ended_leaves_its_failure_to_the_next_wait) {
  in_parallel(leaves_a_failure);
  EXPECT_EQ(RAISED(assertion_error, cudaDeviceSynchronize()).values, "n=4");
}

SCENARIO(a_stream_may_be_destroyed_with_a_failure_pending) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  const auto report =
      RAISED(assertion_error, work<5><<<1, 1, 0, stream>>>(nullptr, 5); cudaStreamDestroy(stream); culprit::check());
  EXPECT_EQ(report.launch->kernel, "work<5>");
}

SCENARIO(refusals_and_options_from_several_threads) {
  const auto refused = [](unsigned threads) {
    for (int round = 0; round < 40; ++round) {
      EXPECT_EQ(RAISED(invalid_block_size, work<6><<<1, threads>>>(nullptr, -1)).requested, threads);
      culprit::configure("wait=" + text_of(round + 1));
    }
  };
  in_parallel([=] { refused(2000); }, [=] { refused(3000); });
}

__global__ void waits_and_fails(volatile int* flag) {
  assert(flag == nullptr);
  while (*flag) {
  }
}

SCENARIO(every_thread_learns_why_the_context_is_gone) {
  int* flag = on_device<int>();
  const std::string cause = RAISED(assertion_error, waits_and_fails<<<1, 1>>>(flag); culprit::check()).message;
  const auto learns = [&] { EXPECT_EQ(RAISED(assertion_error, culprit::check()).message, cause); };
  in_parallel(learns, learns, learns);
}
