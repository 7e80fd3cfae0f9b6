// The life of a process: static constructors and destructors, fork, reset, and several devices.
// RUN: %scenarios %s -o %t
// RUN: %t
// RUN: env EARLY=1 %t launch_before_main
// RUN: %if sim %{ env CULPRIT_OPTIONS=devices=3 %t several_devices %}
// RUN: %if sim %{ env CULPRIT_OPTIONS=devices=2 %t one_device_is_lost %}
#include "scenario.h"

#include <cassert>

__global__ void fails(int n) { assert(n < 0); }

SCENARIO(failures_are_reported_after_each_reset) {
  for (int n = 0; n < 3; ++n) {
    const auto report = RAISED(assertion_error, fails<<<2, 2>>>(n));
    EXPECT_EQ(report.values, "n=" + text_of(n));
    EXPECT(report.context_alive && *report.failed_threads == 4);
    cudaDeviceReset();
  }
}

SCENARIO(a_reset_does_not_lose_a_pending_failure) {
  culprit::configure("check=deferred");
  EXPECT_EQ(RAISED(assertion_error, fails<<<1, 1>>>(8); cudaDeviceReset(); culprit::check()).values, "n=8");
}

template <class Body> int status_of_child(Body body) {
  const pid_t child = fork();
  if (child == 0) body(), std::exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

SCENARIO(a_child_forked_before_cuda_starts_has_its_own_failures) {
  EXPECT_EQ(status_of_child([] { RAISED(assertion_error, fails<<<1, 1>>>(1)); }), 0);
  RAISED(assertion_error, fails<<<1, 1>>>(2));
}

void quiet() noexcept { fails<<<1, 1>>>(3); }

SCENARIO(a_child_does_not_inherit_a_pending_failure) {
  quiet();
  EXPECT_EQ(status_of_child([] {}), 0);
  RAISED(assertion_error, culprit::check());
}

struct cleans_up_late {
  int* memory = nullptr;
  ~cleans_up_late() {
    if (!memory) return;
    fails<<<1, 1>>>(-1);
    cudaFree(memory);
    if (culprit::last_report()) _exit(97);
  }
} late;

SCENARIO(cuda_calls_in_a_static_destructor_are_no_failure) { late.memory = on_device<int>(); }

std::string fail_early() { return text_of(RAISED(assertion_error, fails<<<1, 1>>>(6)).values); }
const std::string early = std::getenv("EARLY") ? fail_early() : "";

NAMED_SCENARIO(launch_before_main) { EXPECT_EQ(early, "n=6"); }

NAMED_SCENARIO(several_devices) {
  for (int device : {2, 0, 1, 2}) {
    cudaSetDevice(device);
    const auto report = RAISED(assertion_error, fails<<<1, 1>>>(device));
    EXPECT_EQ(report.device, device);
    EXPECT_EQ(report.values, "n=" + text_of(device));
  }
  RAISED(device_not_found, cudaSetDevice(3));
}

__global__ void wild(int* pointer) { *pointer = 1; }

NAMED_SCENARIO(one_device_is_lost) {
  cudaSetDevice(1);
  EXPECT_EQ(RAISED(memory_fault, wild<<<1, 1>>>(nullptr)).device, 1);
  (void)cudaSetDevice(0);
  EXPECT(RAISED(assertion_error, fails<<<1, 1>>>(0)).context_alive);
}
