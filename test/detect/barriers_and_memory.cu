// detect=barrier and detect=memory, and how any finding is delivered.
// RUN: %scenarios %s -o %t
// RUN: rm -f %t.json && %detect=barrier,memory:report=%t.json %t | FileCheck %s
// RUN: %expect JSON < %t.json
// RUN: %detect=all:stop=trap %t | %expect TRAP
// RUN: not %detect=races %t 2>&1 | %expect BAD-OPTION
// RUN: not %detect=race:shadow_limit=4 %t large 2>&1 | %expect LIMIT --implicit-check-not fine
// RUN: %detect=race:shadow_limit=64 %t large | %expect WITHIN
#include "findings.h"

#include <cassert>

// TRAP: two barriers: barrier_error at {{.*}}, context lost
// BAD-OPTION: 'races' is not a value of detect, which takes none, all, or some of race, uninit, barrier and memory
// LIMIT: detect needs more than shadow_limit=4 MiB of shadow memory
// WITHIN: large: fine

// CHECK: two barriers: barrier_error at [[#@LINE+5]] and [[#@LINE+4]]
// JSON: "type":"barrier_error"
// JSON-SAME: "other":{"file":"{{.*}}barriers_and_memory.cu","line":[[#@LINE+2]],"block":[0,0,0],"thread":[0,0,0]}
__global__ void two_barriers(int* out) {
  if (threadIdx.x < 32) out[threadIdx.x] = 1, __syncthreads(), out[64 + threadIdx.x] = 1;
  if (threadIdx.x >= 32) atomicAdd(out + 128, 1), __syncthreads(), atomicAdd(out + 129, 1);
}

// CHECK: early return: fine
__global__ void return_early(int* out) {
  if (threadIdx.x >= 40) return;
  __syncthreads();
  out[threadIdx.x] = 1;
}

// CHECK: lane left out: barrier_error at [[#@LINE+2]]
// CHECK-NEXT: lane 16 makes a warp operation whose mask, 0xffff, leaves it out
__global__ void left_out(int* out) { out[threadIdx.x] = __ballot_sync(0xffff, threadIdx.x % 2); }

// CHECK: lane never comes: barrier_error at [[#@LINE+2]] and [[#@LINE+3]]
__global__ void never_comes(int* out) {
  if (threadIdx.x < 16) out[threadIdx.x] = __shfl_xor_sync(~0u, threadIdx.x, 1);
  __syncthreads();
}

// CHECK: absent lane: barrier_error at [[#@LINE+5]]
// CHECK: absent lane, not used: fine
__global__ void sum_warp(int* out, unsigned count, bool guards) {
  if (threadIdx.x >= count) return;
  int sum = 1;
  for (int step = 16; step > 0; step /= 2) { const int more = __shfl_down_sync(~0u, sum, step);
    if (!guards || threadIdx.x + step < count) sum += more; }
  if (threadIdx.x == 0) *out = sum;
}

// CHECK: last element: fine
// CHECK: past the end: bounds_error at [[#@LINE+10]]
// CHECK-NEXT: access out of bounds: a write of 4 bytes at offset 512
// CHECK: before the start: bounds_error
// CHECK-NEXT: at offset -4
// CHECK: freed: bounds_error
// CHECK-NEXT: access to freed memory
// CHECK: null: bounds_error
// CHECK: host: bounds_error
// CHECK: misaligned: bounds_error
// JSON: "index":128,"extent":128
__global__ void store(int* out, int index) { out[index] = 1; }

// CHECK: shared: bounds_error
// CHECK: the shared variable 'first', which has 32 bytes
// CHECK: dynamic shared: bounds_error
// CHECK: the dynamic shared memory, which has 12 bytes
__global__ void store_shared(int in_first, int in_dynamic) {
  __shared__ volatile int first[8], second[8];
  extern __shared__ volatile int dynamic[];
  first[in_first] = second[0] = dynamic[in_dynamic] = 1;
}

// CHECK: constant: bounds_error
// CHECK: the variable 'table'
__constant__ int table[4];
__global__ void look_up(int* out, int index) { *out = table[index]; }

// CHECK: texture: fine
// CHECK: freed texture: bounds_error at [[#@LINE+2]]
// CHECK: the memory of this texture has been freed
__global__ void fetch(int* out, cudaTextureObject_t texture) { *out = tex1Dfetch<int>(texture, 1); }

cudaTextureObject_t texture_over(int* texels, std::size_t count) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {texels, cudaCreateChannelDesc<int>(), count * sizeof(int)};
  const cudaTextureDesc how{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &how, nullptr);
  return texture;
}

// nvcc makes one load of these two, before the branch. The line that it comes after is not blamed.
// CHECK: moved load: bounds_error at [[#@LINE+2]]
// CHECK: only its function is known; -G gives the line
__global__ void load_in_both_branches(const float* in, float* out, bool takes_root) {
  const int i = threadIdx.x;
  if (takes_root)
    out[i] = sqrtf(in[i + 1]);
  else
    out[i] = expf(in[i + 1]);
}

// What the other threads do once one has left is not held against them.
// CHECK: assert: assertion_error
// CHECK: afterwards: fine
__global__ void fail_first(int* out) {
  assert(threadIdx.x != 1);
  out[threadIdx.x] = __shfl_sync(~0u, threadIdx.x, 1);
}

__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

int main(int argc, char**) {
  if (argc > 1) return SCENARIO("large", fill<<<4096, 256>>>(unwritten(1 << 20))), 0;
  int* const out = zeros(256);
  SCENARIO("two barriers", two_barriers<<<1, 64>>>(out));
  if (!culprit::last_report().context_alive) return 0;
  SCENARIO("early return", return_early<<<1, 64>>>(out));
  SCENARIO("lane left out", left_out<<<1, 32>>>(out));
  SCENARIO("lane never comes", never_comes<<<1, 32>>>(out));
  SCENARIO("absent lane", sum_warp<<<1, 32>>>(out, 20, false));
  SCENARIO("absent lane, not used", sum_warp<<<1, 32>>>(out, 20, true));

  // Without gaps these would lie end to end.
  int *const before = zeros(128), *const middle = zeros(128), *const after = zeros(128), on_host = 0;
  SCENARIO("last element", store<<<1, 1>>>(middle, 127));
  SCENARIO("past the end", store<<<1, 1>>>(middle, 128));
  SCENARIO("before the start", store<<<1, 1>>>(after, -1));
  cudaFree(before);
  SCENARIO("freed", store<<<1, 1>>>(before, 3));
  SCENARIO("null", store<<<1, 1>>>(nullptr, 3));
  SCENARIO("host", store<<<1, 1>>>(&on_host, 0));
  SCENARIO("misaligned", store<<<1, 1>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(out) + 2), 0));
  SCENARIO("shared", store_shared<<<1, 1, 12>>>(8, 2));
  SCENARIO("dynamic shared", store_shared<<<1, 1, 12>>>(7, 3));
  SCENARIO("constant", look_up<<<1, 1>>>(out, 4));
  const cudaTextureObject_t texture = texture_over(after, 128);
  SCENARIO("texture", fetch<<<1, 1>>>(out, texture));
  cudaFree(after);
  SCENARIO("freed texture", fetch<<<1, 1>>>(out, texture));
  SCENARIO("moved load", load_in_both_branches<<<1, 32>>>(zeros<float>(32), zeros<float>(32), false));
  SCENARIO("assert", fail_first<<<1, 32>>>(out));
  SCENARIO("afterwards", fill<<<2, 32>>>(out));
}
