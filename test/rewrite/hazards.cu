// Kernels that could hang if a thread left them.
// RUN: %culprit sites %s -std=c++17 -arch=sm_90 -rdc=true | %check --implicit-check-not survives
#include <cassert>
#include <cooperative_groups.h>
#include <cub/block/block_scan.cuh>
#include <cuda/barrier>
#include <cuda/semaphore>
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
// CHECK: kernel polls_an_array: {{.*}}waits for another thread
__global__ void polls_an_array(volatile int* flags) {
  assert(flags);
  for (int set = 0; set != 64;) { set = 0; for (int i = 0; i < 64; ++i) set += flags[i]; }
}
// CHECK: kernel polls_each_in_turn: {{.*}}waits for another thread
__global__ void polls_each_in_turn(volatile int* flags, int i) { assert(flags); while (i < 64) if (flags[i]) ++i; }
// CHECK: kernel takes_its_count_back: {{.*}}waits for another thread
__global__ void takes_its_count_back(int* users) { while (atomicAdd(users, 1) > 0) atomicAdd(users, -1); assert(users); }
// CHECK: kernel locks_a_bit: {{.*}}waits for another thread
__global__ void locks_a_bit(int* word, int seen, int unlocked) {
  do unlocked = seen & ~1, seen = atomicCAS(word, unlocked, unlocked | 1);
  while (seen != unlocked);
  assert(word);
}
// CHECK: kernel locks_in_a_template: {{.*}}waits for another thread{{.*}}never instantiated
template <class T> __global__ void locks_in_a_template(T* mutex) { while (atomicCAS(mutex, 0, 1)) {} assert(mutex); }
// CHECK: kernel any_group: {{.*}}a thread_group, whose type allows a whole grid at {{.*}}hazards.cu:[[#@LINE+1]]
__global__ void any_group(int n) { assert(n); cg::tiled_partition(cg::this_thread_block(), n).sync(); }
// CHECK: kernel semaphore: {{.*}}a latch or a semaphore
__global__ void semaphore(cuda::counting_semaphore<cuda::thread_scope_device, 4>* s) { s->acquire(); assert(s); }
// CHECK: kernel unseen: {{.*}}elsewhere, which is defined in another unit
__device__ void elsewhere();
__global__ void unseen(int n) { assert(n); elsewhere(); }
// CHECK: kernel given_a_pointer: {{.*}}calls through a pointer
__device__ bool (*unrelated)(volatile int*) = [](volatile int* flag) { while (!*flag) {} return true; };
__global__ void given_a_pointer(void (*action)()) { assert(action); action(); }
// CHECK: kernel graph_loop: {{.*}}condition of a graph's loop
__global__ void graph_loop(cudaGraphConditionalHandle loop) { assert(loop); cudaGraphSetConditional(loop, 0); }
// CHECK: kernel hazard_by_pointer: {{.*}}calls through a pointer
__global__ void hazard_by_pointer(cudaGraphConditionalHandle loop) { assert(loop); auto set = cudaGraphSetConditional; set(loop, 0); }
// CHECK: kernel meeting_by_pointer: {{.*}}calls through a pointer
template <class Vote> __device__ int first_lane(Vote vote) { return __ffs(vote(~0u, 1)) - 1; }
__global__ void meeting_by_pointer(int* out) { assert(out); out[first_lane(__ballot_sync)] = 1; }
// CHECK: kernel trap_by_pointer: a failure ends the context: its sites are left alone{{$}}
__global__ void trap_by_pointer(int n) { auto stop = __trap; if (n) stop(); }

// Assembly is read, not matched by its spelling.
// CHECK: kernel reordered_barrier: {{.*}}counted barrier
__global__ void reordered_barrier(int n) { assert(n); asm volatile("barrier.aligned.sync 1, 64;"); }
// CHECK: kernel reordered_load: {{.*}}waits for another thread
__global__ void reordered_load(int* flag, int n) {
  assert(n);
  do asm volatile("ld.global.sys.acquire.u32 %0, [%1];" : "=r"(n) : "l"(flag));
  while (!n);
}
// CHECK: kernel unknown_instruction: {{.*}}`multimem`, which culprit does not know to be harmless
__global__ void unknown_instruction(int* p) { assert(p); asm volatile("multimem.st.global.b32 [%0], 1;" ::"l"(p)); }

// No roll call can be put where these threads meet.
// CHECK: kernel library_index: {{.*}}an address at {{.*}}hazards.cu:[[#@LINE+5]] depends on {{.*}}hazards.cu:[[#@LINE+4]]
__global__ void library_index(int* out, int count) {
  __shared__ cub::BlockScan<int, 128>::TempStorage scratch;
  assert(count > 0);
  cub::BlockScan<int, 128>(scratch).ExclusiveSum(count, count);
  out[count] = 1;
}
// CHECK: kernel library_loop: {{.*}}the end of a loop at
__global__ void library_loop(int n) {
  assert(n);
  while (!cg::tiled_partition<32>(cg::this_thread_block()).all(n < 0)) --n;
}
// CHECK: kernel assembly_index: {{.*}}an address at
__global__ void assembly_index(int* out, int row) {
  assert(row);
  asm("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(row));
  out[row] = 1;
}
// CHECK: kernel volatile_index: {{.*}}an address at
__global__ void volatile_index(int* out, int row) {
  __shared__ volatile int cell;
  assert(row);
  if (threadIdx.x == 0) cell = row;
  out[cell] = 1;
}
// CHECK: kernel lane_outside_the_mask: {{.*}}an address at
__global__ void lane_outside_the_mask(int* out, int row) { assert(row); out[__shfl_sync(__activemask(), row, 0)] = 1; }
// CHECK: kernel barrier_among_the_active: {{.*}}an address at
__global__ void barrier_among_the_active(int* out, int row) {
  __shared__ int cell;
  assert(row);
  if (threadIdx.x == 0) cell = row;
  __syncwarp(__activemask());
  out[cell] = 1;
}
// CHECK: kernel mask_in_braces: {{.*}}an address at
__global__ void mask_in_braces(int* out, int row) { assert(row); out[__shfl_sync({~0u}, row, 0)] = 1; }
