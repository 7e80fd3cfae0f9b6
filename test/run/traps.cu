// Trap points, helpers that always fail, and the failures that do end the context.
// RUN: %scenarios %s -o %t
// RUN: %t
// RUN: rm -f %t.json && env CULPRIT_OPTIONS=report=%t.json %t a_lost_context_keeps_raising_its_first_cause
// RUN: %expect ONCE < %t.json
// ONCE: "type":"assertion_error"{{.*}}"context_alive":false
// ONCE-NOT: type
#include "scenario.h"

#include <cassert>

__global__ void trap_by(int way) {
  if (way == 0) __trap();
  if (way == 1) __builtin_trap();
  if (way == 2) asm("trap;");
  if (way == 3) asm volatile(" trap ; " ::: "memory");
  if (way == 4) *(volatile int*)0 = 1;
  if (way == 5) *static_cast<volatile char*>(nullptr) = 0;
}

SCENARIO(each_form_of_trap) {
  for (int way = 0; way < 6; ++way) {
    const auto report = RAISED(trap_error, trap_by<<<2, 3>>>(way));
    EXPECT_AT(report, "way == " + text_of(way));
    EXPECT(report.context_alive && *report.failed_threads == 6 && report.expression.empty());
  }
}

__device__ void die(const char* why) {
  printf("fatal: %s\n", why);
  __trap();
}
__device__ void die_of_size() { die("size"); }
__device__ void require(bool holds) {
  if (!holds) die("requirement");
}

__global__ void dies(int way) {
  if (way == 0) die("first");
  if (way == 1) die("second");
  if (way == 2) die_of_size();
  if (way == 3) __trap();
  require(way != 4);
}

SCENARIO(a_shared_helper_leads_to_its_caller) {
  for (int way = 0; way < 3; ++way) {
    const auto report = RAISED(trap_error, dies<<<1, 40>>>(way));
    EXPECT_EQ(report.function, "die");
    EXPECT_AT(report, "  __trap();");
    if (way < 2) EXPECT_AT(report.callers.at(0), "way == " + text_of(way));
    EXPECT_HAS(report.message, ":" + text_of(report.callers.at(0).line));
  }
  EXPECT_AT(RAISED(trap_error, dies<<<1, 40>>>(4)).callers.at(0), "requirement");
}

SCENARIO(an_earlier_caller_is_not_blamed) {
  RAISED(trap_error, dies<<<1, 1>>>(0));
  for (const culprit::caller& frame : RAISED(trap_error, dies<<<1, 1>>>(3)).callers)
    EXPECT(frame.side == culprit::call_side::host);
}

__attribute__((noinline)) void launch_helper() { trap_by<<<1, 1>>>(0); }
__attribute__((noinline)) void training_step() {
  launch_helper();
  std::puts("not reached");
}

SCENARIO(a_shared_launch_leads_to_its_host_caller) {
  EXPECT_HAS(culprit::to_json(RAISED(trap_error, training_step())), "training_step");
}

__global__ void consumer(volatile int* flag, int n) {
  assert(n > 0);
  while (*flag == 0) {
  }
}

SCENARIO(a_lost_context_keeps_raising_its_first_cause) {
  int* flag = on_device<int>();
  const auto first = RAISED(assertion_error, consumer<<<1, 1>>>(flag, -4));
  EXPECT(!first.context_alive);
  EXPECT_EQ(first.values, "n=-4");
  EXPECT_EQ(RAISED(assertion_error, cudaDeviceSynchronize()).message, first.message);
  EXPECT_EQ(RAISED(assertion_error, trap_by<<<1, 1>>>(-1)).message, first.message);
  EXPECT_EQ(RAISED(assertion_error, cudaMalloc(&flag, 4)).message, first.message);
  EXPECT_EQ(RAISED(assertion_error, culprit::check()).message, first.message);
}

__device__ void shared_check(int n) { assert(n != 1); }
__global__ void may_leave(int n) { shared_check(n); }
__global__ void may_not_leave(volatile int* flag, int n) {
  shared_check(n);
  while (*flag == 1) {
  }
}

SCENARIO(one_site_traps_only_in_the_kernel_that_needs_it) {
  int* flag = on_device<int>();
  may_not_leave<<<2, 64>>>(flag, 0);
  EXPECT(RAISED(assertion_error, may_leave<<<2, 64>>>(1)).context_alive);
  EXPECT(!RAISED(assertion_error, may_not_leave<<<2, 64>>>(flag, 1)).context_alive);
}

SCENARIO(stop_trap_set_after_the_first_launch) {
  EXPECT(RAISED(trap_error, trap_by<<<1, 1>>>(0)).context_alive);
  culprit::configure("stop=trap");
  const auto report = RAISED(trap_error, trap_by<<<1, 1>>>(1));
  EXPECT(!report.context_alive);
  EXPECT_AT(report, "way == 1");
}

__global__ void wild(int* pointer, int n) {
  assert(threadIdx.x >= n);
  __syncthreads();
  *pointer = 1;
}

SCENARIO(a_hardware_fault_has_a_launch_and_no_line) {
  const auto report = RAISED(memory_fault, wild<<<1, 64>>>(reinterpret_cast<int*>(64), 0));
  EXPECT(report.file.empty() && !report.block && !report.context_alive);
  EXPECT_EQ(report.code_name, "cudaErrorIllegalAddress");
  EXPECT_AT(*report.launch, "wild<<<");
}

SCENARIO(the_lanes_that_pass_wait_for_the_one_that_fails) {
  EXPECT(!RAISED(assertion_error, wild<<<1, 32>>>(reinterpret_cast<int*>(64), 1)).context_alive);
}

SCENARIO(a_recorded_failure_outranks_the_fault_after_it) {
  const auto launch_both = []() noexcept {
    for (const int failing : {64, 0}) wild<<<1, 64>>>(reinterpret_cast<int*>(64), failing);
  };
  culprit::configure("check=deferred");
  launch_both();
  EXPECT(!RAISED(assertion_error, cudaDeviceSynchronize()).context_alive);
}
