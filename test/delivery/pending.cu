// A failure that nobody has waited for yet survives time and other calls, hangs none of them, and is printed at exit.
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
//
// RUN: %exit_of env CULPRIT_OPTIONS=log=silent:check=sync %t returns_from_main | %check
// RUN: %exit_of env CULPRIT_OPTIONS=log=silent:check=deferred %t returns_from_main | %check
// RUN: %exit_of env CULPRIT_OPTIONS=log=silent:check=deferred %t exits_in_another_thread | %check
// RUN: %exit_of env CULPRIT_OPTIONS=check=deferred %t exits_with_its_own_status | %expect OWN
// RUN: %exit_of env CULPRIT_OPTIONS=check=deferred:hang_timeout=2 %t keeps_a_processor_busy | %expect BUSY
// BUSY:  the GPU is still usable
// BUSY:  about the failure at {{.*}}delivery.h:{{[0-9]+}}: no check came for it
// BUSY:  status 0{{$}}
// CHECK: delivery.h:{{[0-9]+}}: assertion failed
// CHECK: status 1{{$}}
// OWN:   delivery.h:{{[0-9]+}}: assertion failed
// OWN:   status 7{{$}}
#include "delivery.h"

#include <csignal>

__global__ void launched_only_once() {}

SCENARIO(a_late_wait_finds_the_gpu_usable) {
  culprit::configure("hang_timeout=1");
  producer work;
  work.fail();
  work.let_it_fail();
  sleep_for(2.5);
  EXPECT(RAISED(assertion_error, cudaStreamSynchronize(work.stream)).context_alive);
  work.expect_usable();
}

SCENARIO(a_stopped_process_goes_on) {
  culprit::configure("hang_timeout=1");
  producer work;
  work.fail();
  work.let_it_fail();
  const pid_t self = getpid(), child = fork();
  if (child == 0) {
    const bool stopped = kill(self, SIGSTOP) == 0;
    sleep(3);
    _exit(kill(self, SIGCONT) == 0 && stopped ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  sleep_for(0.1);
  EXPECT(RAISED(assertion_error, cudaStreamSynchronize(work.stream)).context_alive);
  work.expect_usable();
}

/// `call` may wait for the device inside the driver. Either it or the next wait is told, and not both.
template <class Call> void expect_no_hang(producer& work, Call call, int line = __builtin_LINE()) {
  work.fail();
  work.let_it_fail();
  const std::string first = outcome_of(call), second = OUTCOME(cudaStreamSynchronize(work.stream));
  expect_equal(first + ", " + second, first == "told" ? "told, cudaSuccess" : "cudaSuccess, told", line);
  work.expect_usable(line);
}

SCENARIO(calls_that_may_wait_inside_the_driver) {
  producer work;
  void *memory = nullptr, *pinned = pinned_int();
  alignas(4096) static char page[4096];
  expect_no_hang(work, [&] { return cudaMalloc(&memory, 64 << 20); });
  expect_no_hang(work, [&] { return cudaMallocHost(&memory, 4 << 20); });
  expect_no_hang(work, [&] { return cudaFreeHost(pinned); });
  expect_no_hang(work, [&] { return cudaHostRegister(page, sizeof page, cudaHostRegisterDefault); });
  expect_no_hang(work, [&] { return cudaHostUnregister(page); });
  expect_no_hang(work, [&] { return cudaDeviceSetLimit(cudaLimitStackSize, 4096); });
}

SCENARIO(the_first_launch_of_another_kernel) {
  producer work;
  const cudaStream_t other = new_stream();
  work.fail();
  work.let_it_fail();
  launched_only_once<<<1, 1, 0, other>>>();
  EXPECT_SUCCESS(cudaStreamSynchronize(other));
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  work.expect_usable();
}

SCENARIO(failures_are_raised_again_after_a_reset) {
  for (int round = 1; round <= 3; ++round) {
    producer work;
    EXPECT_EQ(RAISED(assertion_error, work.succeed_on(work.stream, -round)).values, "value=" + text_of(-round));
    work.expect_usable();
    EXPECT_SUCCESS(cudaDeviceReset());
  }
}

SCENARIO(a_reset_is_told_of_a_pending_failure) {
  producer before;
  before.fail();
  EXPECT_TOLD(cudaDeviceReset());
  producer after;
  after.expect_usable();
  EXPECT_EQ(RAISED(assertion_error, after.succeed_on(after.stream, -2)).values, "value=-2");
}

void leave_a_failure() {
  producer work;
  work.fail();
  work.let_it_fail();
}

NAMED_SCENARIO(keeps_a_processor_busy) {
  const report_file reports;
  producer work;
  work.fail();
  work.let_it_fail();
  // The report is written once it is known what became of the context. Several threads spin, in case the machine is busy too.
  std::vector<std::thread> spinners(4);
  for (std::thread& one : spinners)
    one = std::thread([&] {
      while (reports.lines().empty()) {
      }
    });
  for (std::thread& one : spinners) one.join();
  EXPECT(!RAISED(assertion_error, cudaStreamSynchronize(work.stream)).context_alive);
}

NAMED_SCENARIO(returns_from_main) { leave_a_failure(); }

NAMED_SCENARIO(exits_in_another_thread) {
  leave_a_failure();
  std::thread([] { std::exit(0); }).join();
}

NAMED_SCENARIO(exits_with_its_own_status) {
  leave_a_failure();
  std::exit(7);
}
