// One lane fails, and the rest of its warp runs on for ever. The record must be written before they get the warp.
// RUN: %culprit --strict --bounds %target %s -o %t
// RUN: %culprit --strict --bounds %target -rdc=true %s -o %t.relocatable
// DEFINE: %{soon} = env CULPRIT_OPTIONS=hang_timeout=0.2:wait=0.1
// RUN: %{soon} %t before 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=23
// RUN: %{soon} %t inside 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=24
// RUN: %{soon} %t counted 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=25
// RUN: %{soon} %t trap 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=26
// RUN: %{soon} %t fails 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=27
// RUN: %{soon} %t throws 2>&1 | grep "result: lane 5"
// RUN: %{soon} %t overrun 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=29
// RUN: %{soon} %t.relocatable before 2>&1 | %check --check-prefixes=CHECK,ENDED -DLINE=23
// RUN: env CULPRIT_OPTIONS=stop=trap:hang_timeout=0 %t before 2>&1 | %check -DLINE=23
#include "Inputs/common.h"

// clang-format off
#define LINGERS(name, before, inside)                                                                                  \
  __global__ void name(int* out, unsigned bad, int n) {                                                                \
    before;                                                                                                            \
    for (const long long start = clock64(); clock64() - start < 1ll << 60;) inside;                                    \
  }

LINGERS(before, assert(threadIdx.x != bad), {})
LINGERS(inside, , assert(threadIdx.x != bad || --n > 0))
LINGERS(counted, for (int i = 1; i < n; ++i) assert(threadIdx.x * i != bad * i + out[0]), {})
LINGERS(trap, if (threadIdx.x == bad) __trap(), {})
LINGERS(fails, if (threadIdx.x == bad) CULPRIT_FAIL("lane %u", threadIdx.x), {})
LINGERS(throws, , if (threadIdx.x == bad && --n == 0) throw std::runtime_error("lane 5"))
LINGERS(overrun, out[threadIdx.x == bad ? n : 0] = 0, {})
// clang-format on

int main(int, char** argv) {
  const std::string name = argv[1];
  const auto kernel = name == "before"    ? before
                      : name == "inside"  ? inside
                      : name == "counted" ? counted
                      : name == "trap"    ? trap
                      : name == "fails"   ? fails
                      : name == "throws"  ? throws
                                          : overrun;
  int* out = device_ints(1);
  show("result", [&] {
    kernel<<<64, 64>>>(out, 5, 9);
    cudaDeviceSynchronize();
  });
}

// CHECK: result: {{.*}}lanes.cu:[[LINE]]:
// ENDED: still running after hang_timeout
// CHECK: thread (5,0,0)
// CHECK: the CUDA context is lost
