// fork() while other threads are inside the runtime leaves no lock held in the child.
// RUN: %scenarios %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent:report=/dev/null:check=sync timeout 60 %t children_finish
// RUN: env CULPRIT_OPTIONS=log=silent:report=/dev/null:check=deferred timeout 60 %t children_finish
// RUN: env CULPRIT_OPTIONS=check=deferred timeout 20 %t a_pending_failure_stays_with_the_parent
#include "scenario.h"

#include <atomic>
#include <cassert>
#include <thread>

__global__ void limit(int n) { assert(n < 0); }

/// What a child may do. CUDA itself cannot be used after a fork.
void use_the_library() {
  culprit::configure("hang_timeout=5");
  const auto report =
      RAISED(invalid_argument, culprit::with_context("label", [] { culprit::assert_arg(false, "no"); }));
  EXPECT_EQ(report.context, "label");
  EXPECT_HAS(culprit::to_json(culprit::last_report()), "label");
}

/// The wait status of a child that uses the library and exits. SIGALRM ends one that is stuck.
int status_of_a_child() {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    use_the_library();
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

void fail_once() { RAISED(assertion_error, limit<<<1, 1>>>(1); cudaDeviceSynchronize()); }

void allocate_and_free() {
  void* memory = nullptr;
  cudaMalloc(&memory, 64);
  culprit::describe_pointer(memory);
  // A free waits for the device, so it may be told of the other thread's failure.
  culprit::try_with([&] { cudaFree(memory); });
}

NAMED_SCENARIO(children_finish) {
  fail_once();
  std::atomic<bool> done{false};
  std::vector<std::thread> threads;
  for (void (*const work)() : {use_the_library, fail_once, allocate_and_free})
    threads.emplace_back([&done, work] {
      while (!done) work();
    });
  for (int round = 0; round < 150; ++round) EXPECT_EQ(status_of_a_child(), 0);
  done = true;
  for (std::thread& thread : threads) thread.join();
}

void launch_without_throwing() noexcept { limit<<<1, 1>>>(2); }

NAMED_SCENARIO(a_pending_failure_stays_with_the_parent) {
  launch_without_throwing();
  usleep(500000);
  EXPECT_EQ(status_of_a_child(), 0);
  const auto report = RAISED(assertion_error, cudaDeviceSynchronize());
  EXPECT_EQ(report.values, "n=2");
  EXPECT(report.context_alive);
}
