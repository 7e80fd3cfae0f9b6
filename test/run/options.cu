// The run-time options, their three layers, and the exit status.
// RUN: %culprit --defaults log=silent:validate_args=1 %target -I%S/Inputs %s -o %t
// RUN: %t
#include "scenario.h"

#include <cassert>

__global__ void fails(int n) { assert(n < 0); }
__global__ void reads(int, const int*) {}

// RUN: %t caught 2>&1 | %expect SILENT
// SILENT-NOT: assertion
// SILENT: went on
// RUN: env CULPRIT_OPTIONS=log=errors %t caught 2>&1 | %expect FIRST-LINE
// FIRST-LINE: culprit: {{.*}}options.cu:8: assertion failed: n < 0
// FIRST-LINE-NEXT: went on
// RUN: env CULPRIT_OPTIONS=on_error=abort not --crash %t caught 2>&1 | %expect ABORT --implicit-check-not "went on"
// ABORT: assertion failed: n < 0
// ABORT: n = 3
NAMED_SCENARIO(caught) {
  try {
    fails<<<1, 1>>>(3);
  } catch (...) {
    std::puts("went on");
  }
}

// RUN: env CULPRIT_OPTIONS=colour=1 not %t caught 2>&1 | %expect NAME --implicit-check-not "went on"
// NAME: CULPRIT_OPTIONS: unknown option 'colour'; the options are check, wait, on_error,
// RUN: env CULPRIT_OPTIONS=check=later not %t no_cuda 2>&1 | %expect VALUE --implicit-check-not "went on"
// VALUE: 'later' is not a value of check, which takes one of sync, deferred
NAMED_SCENARIO(no_cuda) { std::puts("went on"); }

// RUN: env CULPRIT_OPTIONS=on_error=return:log=errors %t returned 2>&1 | %expect RETURN
// RETURN: assertion failed: n < 0
// RETURN: thread (0,0,0)
// RETURN-NOT: assertion failed
NAMED_SCENARIO(returned) {
  fails<<<1, 1>>>(3);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  cudaSetDevice(99);
}

SCENARIO(on_error_return_serves_the_last_error_too) {
  culprit::configure("on_error=return");
  fails<<<1, 1>>>(3);
  cudaDeviceSynchronize();
  EXPECT_EQ(cudaGetLastError(), cudaErrorAssert);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

// RUN: env CULPRIT_OPTIONS=on_error=return sh -c '"$0" ignored; echo status $?' %t | %expect ONE
// RUN: env CULPRIT_OPTIONS=check=deferred:log=errors sh -c '"$0" ignored; echo status $?' %t 2>&1 | %check --check-prefixes ONE,PRINTED
// PRINTED: assertion failed
// ONE: status 1
NAMED_SCENARIO(ignored) { fails<<<1, 1>>>(3); }

// RUN: env CULPRIT_OPTIONS=on_error=return sh -c '"$0" own_status; echo status $?' %t | %expect OWN
// OWN: status 7
NAMED_SCENARIO(own_status) {
  fails<<<1, 1>>>(3);
  std::exit(7);
}

// RUN: env CULPRIT_OPTIONS=trace_kernels=1:log=errors %t traced 2>&1 | %expect KERNELS --implicit-check-not bytes
// KERNELS: reads{{.*}}(2,1,1){{.*}}(3,1,1)
// RUN: env CULPRIT_OPTIONS=trace_transfers=1:log=errors %t traced 2>&1 | %expect TRANSFERS --implicit-check-not reads
// TRANSFERS: 12 bytes to the device
// TRANSFERS: 8 bytes to the host
// RUN: env CULPRIT_OPTIONS=log=errors %t traced 2>&1 | not grep .
NAMED_SCENARIO(traced) {
  int *device = on_device<int>(3), host[3] = {};
  cudaMemcpy(device, host, 12, cudaMemcpyHostToDevice);
  reads<<<2, 3>>>(0, device);
  cudaMemcpy(host, device, 8, cudaMemcpyDefault);
}

__device__ int variable;

SCENARIO(validate_args_accepts_what_the_device_can_reach) {
  int *pinned = nullptr, *symbol = nullptr;
  cudaMallocHost(&pinned, 4);
  cudaGetSymbolAddress(reinterpret_cast<void**>(&symbol), variable);
  for (int* pointer : {on_device<int>(8) + 5, managed<int>(), pinned, symbol, static_cast<int*>(nullptr)})
    reads<<<1, 1>>>(0x1234, pointer);
  EXPECT(!culprit::last_report());
}

SCENARIO(validate_args_refuses_host_memory) {
  int on_stack = 0, reaches_pageable = 0;
  cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, 0);
  if (!reaches_pageable) EXPECT_HAS(RAISED(invalid_argument, reads<<<1, 1>>>(0, &on_stack)).message, "argument 2");
  culprit::configure("validate_args=0");
  reads<<<1, 1>>>(0, &on_stack);
}

SCENARIO(configure_changes_nothing_if_a_part_is_wrong) {
  EXPECT_HAS(RAISED(invalid_argument, culprit::configure("on_error=return:stop=never")).message, "auto, trap");
  RAISED(assertion_error, fails<<<1, 1>>>(3));
}
