// A kernel with __block_size__ has the flag has_own_block_size (0x8), and keeps its sites. CUDA 12 lacks the attribute.
// REQUIRES: block-size
// RUN: %unit_header -arch=sm_90 %s | %check
// RUN: %compiles -arch=sm_90 %s
#include <cassert>

#define TILED __block_size__((32, 1, 1), (2, 1, 1))

// CHECK-DAG: assert_site, 0, [[#@LINE+2]],
// CHECK-DAG: {"direct", 0x18,
__block_size__((64, 1, 1)) __global__ void direct(int n) { assert(n); }
// CHECK-DAG: assert_site, 0, [[#@LINE+2]],
// CHECK-DAG: {"by_macro", 0x18,
template <class T> __global__ void TILED by_macro(T n) { assert(n); }
// CHECK-DAG: {"plain", 0x10,
__global__ void __cluster_dims__(2, 1, 1) plain() {}

void host() {
  // CHECK-DAG: launch_site, 0, [[#@LINE+1]],
  direct<<<4>>>(1);
  // CHECK-DAG: launch_site, 0, [[#@LINE+1]],
  by_macro<<<4, 1>>>(1);
}
