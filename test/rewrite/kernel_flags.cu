// The flags of each name in the table of kernels: 0x1 is reaches_unknown, 0x2 launches_children, 0x4 launched_on_device,
// 0x8 has_own_block_size and 0x10 never_waits.
// RUN: %unit_header -arch=sm_90 -rdc=true %s | %check
// RUN: %compiles -arch=sm_90 -rdc=true %s
#include <cassert>

// CHECK-DAG: {"counted", 0x14,
__global__ void counted(int* p) { for (int i = 0; i < 4; ++i) p[i] = 0; __syncthreads(); }
// CHECK-DAG: {"parent", 0x2,
__global__ void parent(int* p) { counted<<<1, 1>>>(p); }
// CHECK-DAG: {"open_loop", 0,
__global__ void open_loop(int n) { while (clock() < n) {} }
// CHECK-DAG: {"counted_barrier", 0,
__global__ void counted_barrier() { asm volatile("bar.sync 1, 64;"); }
// CHECK-DAG: {"indirect", 0x1,
__global__ void indirect(void (*function)()) { function(); }
__device__ void elsewhere();
// CHECK-DAG: {"unseen", 0x1,
__global__ void unseen() { elsewhere(); }
// CHECK-DAG: {"overloaded", 0,
__global__ void overloaded(volatile int* flag) { while (!*flag) {} }
__global__ void overloaded(int) {}
