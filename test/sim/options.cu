// The options `seed` and `devices`.
// REQUIRES: sim
// RUN: %build -I%S/Inputs %s -o %t
// RUN: %t order | FileCheck %s --check-prefix NATURAL
// RUN: env CULPRIT_OPTIONS=seed=1 %t order > %t.first
// RUN: env CULPRIT_OPTIONS=seed=1 %t order > %t.again
// RUN: env CULPRIT_OPTIONS=seed=2 %t order > %t.other
// RUN: diff %t.first %t.again
// RUN: not diff %t.first %t.other
// RUN: env CULPRIT_OPTIONS=devices=2 %t devices | FileCheck %s --check-prefix DEVICES
#include "compare.h"

#include <string>

__device__ int tickets = 0;

__global__ void take_ticket(int* holders) { holders[atomicAdd(&tickets, 1)] = blockIdx.x * 10 + threadIdx.x; }

// NATURAL: 0 1 2 3 10 11 12 13 20 21 22 23
void show_order() {
  int* holders = managed<int>(12);
  take_ticket<<<3, 4>>>(holders);
  cudaDeviceSynchronize();
  for (int i = 0; i < 12; ++i) std::printf("%d ", holders[i]);
}

// Each device has its own variables and its own memory.
// DEVICES: device 0 of 2: 3 tickets, cudaSuccess, then cudaErrorMemoryAllocation
// DEVICES: device 1 of 2: 4 tickets, cudaSuccess, then cudaErrorMemoryAllocation
void show_devices() {
  int count = 0, taken = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return;
  for (int device = 0; device < count; ++device) {
    cudaSetDevice(device);
    take_ticket<<<1, 3 + device>>>(managed<int>(12));
    cudaMemcpyFromSymbol(&taken, tickets, sizeof taken);
    void* large = nullptr;
    const cudaError_t first = cudaMalloc(&large, 1500 << 20), second = cudaMalloc(&large, 1500 << 20);
    std::printf("device %d of %d: %d tickets, %s, then %s\n", device, count, taken, cudaGetErrorName(first),
                cudaGetErrorName(second));
  }
}

int main(int, char** argv) {
  if (argv[1] == std::string("order")) show_order();
  if (argv[1] == std::string("devices")) show_devices();
}
