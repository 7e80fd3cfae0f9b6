// Device code that another program loads has no runtime, so the unit's header lists what each site is to print.
// RUN: %unit_header --bounds -rdc=true %s | %check
#include <cassert>
#include <culprit/culprit.h>
#include <stdexcept>

struct overflow { int by; };
__device__ void give_up() { __trap(); }
__global__ void child() {}

// CHECK: #ifdef CULPRIT_NEVER_BOUND
// CHECK-NEXT: #define CULPRIT_UNIT_NATIVE_SITES(site) \{{$}}
__global__ void kernel(int n, int* p) {
  // CHECK-NEXT: site(0x{{[0-9a-f]+}}, "n > 0 && \"why\"", "{{.*}}native_sites.cu", [[#@LINE+1]], "kernel") \{{$}}
  assert(n > 0 && "why");
  // CHECK-NEXT: "n != 1: n is %d", "{{.*}}", [[#@LINE+1]], "kernel") \{{$}}
  CULPRIT_ASSERT(n != 1, "n is %d", n);
  // CHECK-NEXT: , "no %d",
  if (n == 2) CULPRIT_FAIL("no %d", n);
  if (n == 3) give_up();
  // CHECK-NEXT: , "throw of overflow",
  if (n == 4) throw overflow{n};
  // CHECK-NEXT: , "throw of length_error: long",
  if (n == 5) throw std::length_error("long");
  // CHECK-NEXT: , "out of bounds: p[n]",
  p[n] = 0;
  // CHECK-NEXT: , "refused launch of child", "{{.*}}", [[#@LINE+1]], "kernel"){{$}}
  child<<<1, 1>>>();
}
// CHECK-NEXT: #endif
// CHECK-NEXT: #include <culprit/detail/unit.h>
