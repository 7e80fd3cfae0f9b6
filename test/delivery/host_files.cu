// Code that was not rewritten gets a failure as an error code, and cannot lose it by clearing the last error.
// RUN: %scenarios %s %S/Inputs/host_code.cpp %S/Inputs/per_thread_code.cpp -o %t
// RUN: %in_each_mode %t
// RUN: %in_each_mode %exit_of %t never_looked_at | %check
#include "delivery.h"
#include "host_code.h"

#include <memory>

SCENARIO(a_wait_returns_the_code_and_sets_the_last_error) {
  producer work;
  work.fail();
  EXPECT_EQ(host_code::wait(work.stream), cudaErrorAssert);
  EXPECT_EQ(host_code::peek_at_last_error(), cudaErrorAssert);
  EXPECT_EQ(host_code::take_last_error(), cudaErrorAssert);
  EXPECT_EQ(host_code::take_last_error(), cudaSuccess);
  work.expect_usable();
}

SCENARIO(a_copy_returns_the_code) {
  producer work;
  work.fail_on(nullptr);
  EXPECT_EQ(host_code::read_back(work.out), cudaErrorAssert);
  work.expect_usable();
}

SCENARIO(a_wait_on_another_stream_succeeds) {
  producer work;
  const cudaStream_t other = new_stream();
  work.fail();
  work.let_it_fail();
  EXPECT_EQ(host_code::wait(other), cudaSuccess);
  EXPECT_EQ(host_code::wait(work.stream), cudaErrorAssert);
}

SCENARIO(stream_0_may_be_the_per_thread_stream) {
  producer work;
  const cudaStream_t blocking = new_stream(cudaStreamDefault);
  work.fail_on(blocking);
  work.let_it_fail();
  EXPECT_EQ(host_code::wait_for_per_thread_default(), cudaSuccess);
  EXPECT_EQ(host_code::wait(blocking), cudaErrorAssert);
  work.fail_on(cudaStreamPerThread);
  EXPECT_EQ(host_code::wait_for_per_thread_default(), cudaErrorAssert);
}

SCENARIO(the_code_of_a_discarded_wait_stays_the_last_error) {
  producer work;
  work.fail();
  host_code::wait_and_discard(work.stream);
  host_code::ask_and_discard();
  host_code::wait_and_discard(work.stream);
  EXPECT_EQ(host_code::take_last_error(), cudaErrorAssert);
}

SCENARIO(the_wait_after_a_free_is_told_too) {
  producer work;
  int *const first = on_device<int>(), *const second = on_device<int>();
  work.fail();
  host_code::free_and_discard(first);
  host_code::free_and_discard(second);
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  work.expect_usable();
}

SCENARIO(a_smart_pointers_free_does_not_use_the_failure_up) {
  producer work;
  std::shared_ptr<int> owner(on_device<int>(), cudaFree);
  work.fail();
  owner.reset();
  EXPECT_TOLD(cudaStreamSynchronize(work.stream));
  work.expect_usable();
}

cudaError_t wait_without_throwing(cudaStream_t stream) noexcept { return cudaStreamSynchronize(stream); }

SCENARIO(the_code_of_a_rewritten_wait_is_the_last_error_until_the_next_call) {
  producer work;
  work.fail();
  EXPECT_EQ(wait_without_throwing(work.stream), cudaErrorAssert);
  EXPECT_EQ(host_code::peek_at_last_error(), cudaErrorAssert);
  EXPECT_EQ(cudaGetLastError(), cudaErrorAssert);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);

  work.fail();
  EXPECT_EQ(wait_without_throwing(work.stream), cudaErrorAssert);
  work.expect_usable();
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

SCENARIO(calls_that_do_not_wait_leave_the_failure_pending) {
  producer work;
  work.fail();
  work.let_it_fail();
  host_code::ask_and_discard();
  EXPECT_EQ(RAISED(assertion_error, cudaStreamSynchronize(work.stream)).values, "value=-1");
  work.expect_usable();
}

SCENARIO(clearing_the_last_error_leaves_the_failure_pending) {
  producer work;
  work.fail();
  work.let_it_fail();
  for (int i = 0; i < 3; ++i)
    for (const cudaError_t code : {host_code::peek_at_last_error(), host_code::take_last_error()})
      EXPECT(code == cudaSuccess || code == cudaErrorAssert);
  EXPECT_EQ(RAISED(assertion_error, cudaStreamSynchronize(work.stream)).values, "value=-1");
  work.expect_usable();
}

NAMED_SCENARIO(never_looked_at) {
  producer work;
  work.fail();
  host_code::wait_and_discard(work.stream);
  std::puts("went on");
}
// CHECK-LABEL: check=sync
// CHECK:       delivery.h:{{[0-9]+}}: assertion failed
// CHECK:       went on
// CHECK-LABEL: check=deferred
// CHECK:       delivery.h:{{[0-9]+}}: assertion failed
// CHECK:       went on
