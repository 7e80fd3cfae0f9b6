// Kernels that could hang if a thread left them.
// RUN: %culprit sites %s -std=c++17 -arch=sm_90 -rdc=true | %check --implicit-check-not survives
#include <cassert>
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <mma.h>

namespace cg = cooperative_groups;

// CHECK: kernel counted: a failure ends the context: {{.*}}counted barrier
__global__ void counted(int n) { assert(n); asm volatile("bar.sync 1, %0;" ::"r"(n)); }
// CHECK: kernel object: {{.*}}cuda::barrier
__global__ void object(cuda::barrier<cuda::thread_scope_block>* b) { assert(b); b->arrive_and_wait(); }
// CHECK: kernel grid: {{.*}}synchronises the grid
__global__ void grid(int n) { assert(n); cg::this_grid().sync(); }
// CHECK: kernel wide: a failure ends the context
__global__ void wide(int n) { assert(n); cg::tiled_partition<64>(cg::this_thread_block()).sync(); }
// CHECK: kernel matrix: {{.*}}warp matrix
__global__ void matrix(float* p) {
  assert(p);
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums;
  nvcuda::wmma::load_matrix_sync(sums, p, 16, nvcuda::wmma::mem_row_major);
}
// CHECK: kernel cluster: {{.*}}distributed shared memory
__global__ void cluster(int* p) { assert(p); *cg::this_cluster().map_shared_rank(p, 1) = 0; }
// CHECK: kernel spins: {{.*}}waits for another thread
__global__ void spins(volatile int* flag) { assert(flag); while (!*flag) {} }
// CHECK: kernel locks: {{.*}}waits for another thread
__device__ void lock(int* mutex) { while (atomicCAS(mutex, 0, 1) != 0) {} }
__global__ void locks(int* mutex) { assert(mutex); lock(mutex); }
// CHECK: kernel polls: {{.*}}waits for another thread
__global__ void polls(int* count) { assert(count); for (;;) if (atomicAdd(count, 0) == gridDim.x) break; }
// CHECK: kernel polls_in_helper: {{.*}}waits for another thread
__device__ bool is_ready(volatile int* flag) { return *flag; }
__global__ void polls_in_helper(int* flag) { assert(flag); while (!is_ready(flag)) {} }
// CHECK: kernel jumps_back: {{.*}}waits for another thread
__global__ void jumps_back(volatile int* flag) { assert(flag); again: if (!*flag) goto again; }
// CHECK: kernel unseen: {{.*}}elsewhere, which is defined in another unit
__device__ void elsewhere();
__global__ void unseen(int n) { assert(n); elsewhere(); }
