// Which sites pause their warp, so that the lanes that pass wait while a failing lane records. In the PTX such a site shows by
// the atomic with which it tries the recorder's lock.
// RUN: %culprit --strict nvcc -Werror all-warnings -arch=sm_90 -ptx %s -o %t.ptx
// RUN: %check < %t.ptx
// RUN: %check --check-prefix=RECORDER < %t.ptx
#include <cassert>

// For an atomic or a volatile load, ptxas would start the recorder with a YIELD, which lets the passing lanes run on.
// RECORDER: .func {{.*}}record_failure{{.*}}({{$}}
// RECORDER-NOT: {{atom\.|ld\.volatile}}
// RECORDER: {{^}}}{{$}}

// CHECK-LABEL: .entry once(
// CHECK: atom.global.exch
extern "C" __global__ void once(int* p) { assert(*p); }

// CHECK-LABEL: .entry counted(
// CHECK-NOT: atom.global.exch
extern "C" __global__ void counted(int* p, int n) {
  for (int i = 0; i < n; i += 2) do
      assert(p[i]);
    while (0);
}

// CHECK-LABEL: .entry counted_by_assignment(
// CHECK-NOT: atom.global.exch
extern "C" __global__ void counted_by_assignment(int* p, int n) {
  for (int i = 0; i < n; i = i + blockDim.x) assert(p[i]);
}

// CHECK-LABEL: .entry before_an_open_loop(
// CHECK: atom.global.exch
extern "C" __global__ void before_an_open_loop(int* p, int n) {
  for (int i = 0; i < n; ++i) assert(p[i]);
  while (clock() < n) {
  }
}

// CHECK-LABEL: .entry counts_but_not_to_its_end(
// CHECK: atom.global.exch
extern "C" __global__ void counts_but_not_to_its_end(int* p, int n) {
  for (int i = 0; clock() < n; ++i) assert(p[i]);
}

// To pause the warp, a site that never returns is made to look as if it might. That is done only where the compiler would not
// then warn of a missing return statement.
// CHECK-LABEL: .entry never_return(
// CHECK: ld.global.u64 {{.*}};
// CHECK-NEXT: end inline asm
__device__ int checked(int n) {
  if (n == 1) throw 1;
  if (n == 2) return 2;
  if (n == 3)
    return 3;
  else
    __builtin_trap();
}
template <bool Fails> __device__ int unless(int n) {
  if (Fails) throw n;
}
extern "C" __global__ void never_return(int* p) { *p = p[1] ? checked(*p) : unless<true>(*p); }
