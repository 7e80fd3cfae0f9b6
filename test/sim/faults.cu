// What would crash or hang a naive simulator ends the context instead, and is described.
// REQUIRES: sim
// RUN: %build -I%S/Inputs %s -o %t
// DEFINE: %{run} = env CULPRIT_OPTIONS=on_error=return:log=silent %t
// DEFINE: %{check} = FileCheck %s --check-prefix
// RUN: %{run} null | %{check} NULL
// RUN: %{run} host | %{check} HOST
// RUN: %{run} far | %{check} FAR
// RUN: %{run} misaligned | %{check} MISALIGNED
// RUN: %{run} shared | %{check} SHARED
// RUN: %{run} call | %{check} CALL
// RUN: %{run} recursion | %{check} RECURSION
// RUN: %{run} barriers | %{check} BARRIERS
// RUN: %{run} spin | %{check} SPIN
// RUN: %{run} forever | %{check} FOREVER
// RUN: not --crash %{run} host-crash
#include "compare.h"

#include <string>

#include <culprit/culprit.h>

// NULL: cudaErrorIllegalAddress, then cudaErrorIllegalAddress
// NULL-NEXT: wild access: thread (3,0,0) of block (1,0,0) accessed 4 bytes at {{.*}}faults.cu:[[#@LINE+10]]
// NULL-NEXT: the address is 0x0, a null pointer
// HOST: cudaErrorIllegalAddress
// HOST: which is not memory that the device can reach
// FAR: cudaErrorIllegalAddress
// FAR-NEXT: wild access: thread (3,0,0) of block (1,0,0)
// FAR-NEXT: which is in no allocation
// MISALIGNED: cudaErrorMisalignedAddress
// MISALIGNED-NEXT: misaligned access: thread (3,0,0) of block (1,0,0) accessed 4 bytes
__global__ void store(int* out) {
  if (blockIdx.x == 1 && threadIdx.x == 3) *out = 1;
}

// SHARED: cudaErrorIllegalAddress
// SHARED-NEXT: accessed shared memory at {{.*}}faults.cu:[[#@LINE+4]]
// SHARED-NEXT: the offset is 40000, and the block has 64 bytes
__global__ void store_shared(int index) {
  extern __shared__ volatile int dynamic[];
  dynamic[index] = 1;
}

// CALL: cudaErrorInvalidPc
// CALL-NEXT: wild call
__global__ void call(void (*function)()) { function(); }

// RECURSION: cudaErrorIllegalAddress
// RECURSION-NEXT: stack overflow: thread (0,0,0) of block (0,0,0) ran out of stack at {{.*}}faults.cu:
__device__ __noinline__ int descend(int* links, int at) {
  return at < 0 ? 1 : links[2] = descend(links, links[at]) ^ links[3];
}
__global__ void recurse(int* links) { links[1] = descend(links, 0); }

// BARRIERS: cudaErrorLaunchTimeout
// BARRIERS-NEXT: deadlock in mismatch(int*)
// BARRIERS-NEXT: threads 0-7, 32-63 of block (0,0,0) wait in __syncthreads at {{.*}}faults.cu:[[#@LINE+4]]
// BARRIERS-NEXT: threads 8-31 of block (0,0,0) wait in a warp shuffle with mask 0xffffffff at {{.*}}faults.cu:[[#@LINE+5]]
__global__ void mismatch(int* out) {
  if (threadIdx.x < 8 || threadIdx.x >= 32)
    __syncthreads();
  else
    *out = __shfl_sync(~0U, threadIdx.x, 0);
}

// SPIN: cudaErrorLaunchTimeout
// SPIN-NEXT: deadlock in spin(int volatile*)
// SPIN-NEXT: thread 0 of block (0,0,0) waits in a loop that polls memory at {{.*}}faults.cu:[[#@LINE+4]]
// SPIN-NEXT: threads 1-31 of block (0,0,0) wait in __syncthreads
// SPIN-NEXT: thread 0 of block (1,0,0)
__global__ void spin(volatile int* flag) {
  while (threadIdx.x == 0 && *flag == 0) {
  }
  __syncthreads();
  *flag = 1;
}

// FOREVER: cudaErrorLaunchTimeout
// FOREVER: threads 0-1 of block (0,0,0) wait in a loop that changes nothing
__global__ void forever(int* flag) {
  while (*flag == 0) asm volatile("" ::: "memory");
}

int main(int, char** argv) {
  const std::string scenario = argv[1];
  int *memory = managed<int>(4), on_host = 0;
  if (scenario == "null") store<<<2, 8>>>(nullptr);
  if (scenario == "host") store<<<2, 8>>>(&on_host);
  if (scenario == "far") store<<<2, 8>>>(memory + (1 << 20));
  if (scenario == "misaligned") store<<<2, 8>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(memory) + 2));
  if (scenario == "shared") store_shared<<<1, 1, 64>>>(10000);
  if (scenario == "call") call<<<1, 1>>>(nullptr);
  if (scenario == "recursion") recurse<<<1, 1>>>(memory);
  if (scenario == "barriers") mismatch<<<1, 64>>>(memory);
  if (scenario == "spin") spin<<<2, 32>>>(memory);
  if (scenario == "forever") forever<<<1, 2>>>(memory);
  if (scenario == "host-crash") store<<<2, 8>>>(memory);
  const cudaError_t first = cudaDeviceSynchronize(), second = cudaMalloc(&memory, 4);
  // The simulator's handler must leave the host's own faults alone.
  if (scenario == "host-crash") memory[1 << 20] = 1;
  // The message's first line is CUDA's text for the code, and the simulator's description follows it.
  const std::string message = culprit::last_report().message;
  std::printf("%s, then %s\n%s\n", cudaGetErrorName(first), cudaGetErrorName(second),
              message.substr(message.find('\n') + 1).c_str());
}
