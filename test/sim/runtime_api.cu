// The runtime API's results, in the cases where a GPU's are certain.
// RUN: %build -I%S/Inputs %s -o %t
// RUN: env CULPRIT_OPTIONS=check=deferred %t | %check
// The macro gives the launch sequence of CUDA 12.
// RUN: %build -I%S/Inputs --default-stream per-thread -Xcompiler -D__NV_LEGACY_LAUNCH %s -o %t.other
// RUN: %t.other | %check
#include "compare.h"

#define SHOW(call) std::printf("%s: %s\n", #call, cudaGetErrorName(call))

__device__ int counter = 5;

__global__ void add(int* value, int step) { *value += step; }
__global__ void __launch_bounds__(64) tiled(int* out) {
  __shared__ volatile int tile[100];
  tile[threadIdx.x] = 1;
  *out = tile[0];
}

int read(const int* device) {
  int value = 0;
  cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

void bad_arguments() {
  int *device = nullptr, host[8] = {};
  cudaMalloc(&device, 16);
  // CHECK: aligned 1
  std::printf("aligned %d\n", reinterpret_cast<std::uintptr_t>(device) % 512 == 0);
  // CHECK-NEXT: : cudaErrorInvalidValue
  SHOW(cudaMemcpy(host, device, 32, cudaMemcpyDeviceToHost));
  // CHECK-NEXT: : cudaErrorInvalidValue
  SHOW(cudaMemcpy(host, host + 4, 4, cudaMemcpyHostToDevice));
  // CHECK-NEXT: : cudaErrorInvalidValue
  SHOW(cudaFree(device + 1));
  // CHECK-NEXT: : cudaErrorInvalidPitchValue
  SHOW(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
  // CHECK-NEXT: : cudaErrorInvalidValue
  SHOW(cudaMemcpyToSymbol(counter, host, 8));
  // CHECK-NEXT: : cudaErrorInvalidSymbol
  SHOW(cudaMemcpyToSymbol(host, host, 4));
  // CHECK-NEXT: : cudaErrorHostMemoryNotRegistered
  SHOW(cudaHostUnregister(host));
  // CHECK-NEXT: : cudaErrorMemoryAllocation
  SHOW(cudaMalloc(&device, std::size_t{1} << 46));
  // CHECK-NEXT: : cudaErrorMemoryAllocation
  SHOW(cudaGetLastError());
  // CHECK-NEXT: : cudaSuccess
  SHOW(cudaGetLastError());
}

void volumes() {
  int source[2][3][4], result[3][2] = {};
  for (int i = 0; i < 24; ++i) source[i / 12][i / 4 % 3][i % 4] = i;
  cudaMemcpy3DParms copy{};
  copy.extent = {sizeof source[0][0], 3, 2};
  copy.srcPtr = {source, copy.extent.width, 4, 3};
  copy.kind = cudaMemcpyHostToDevice;
  cudaMalloc3D(&copy.dstPtr, copy.extent);
  cudaMemcpy3D(&copy);
  const std::size_t pitch = copy.dstPtr.pitch;
  char* back_slice = static_cast<char*>(copy.dstPtr.ptr) + 3 * pitch;
  cudaMemset2D(back_slice, pitch, 0, sizeof(int), 2);
  cudaMemcpy2D(result, sizeof result[0], back_slice, pitch, sizeof result[0], 3, cudaMemcpyDefault);
  // CHECK-NEXT: slice 0 13 0 17 20 21
  std::printf("slice %d %d %d %d %d %d\n", result[0][0], result[0][1], result[1][0], result[1][1], result[2][0],
              result[2][1]);
}

void streams() {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEvent_t added;
  cudaEventCreateWithFlags(&added, cudaEventDisableTiming);
  int *device = nullptr, *pinned = nullptr, pageable = 100;
  cudaMallocHost(&pinned, sizeof(int));
  cudaMallocAsync(&device, sizeof(int), first);
  cudaMemcpyAsync(device, &pageable, sizeof(int), cudaMemcpyHostToDevice, first);
  pageable = 0;
  add<<<1, 1, 0, first>>>(device, 20);
  cudaEventRecord(added, first);
  cudaStreamDestroy(first);
  cudaStreamWaitEvent(second, added);
  cudaMemcpyAsync(pinned, device, sizeof(int), cudaMemcpyDeviceToHost, second);
  cudaLaunchHostFunc(second, [](void* value) { *static_cast<int*>(value) += 3; }, pinned);
  cudaFreeAsync(device, second);
  cudaStreamSynchronize(second);
  // CHECK-NEXT: in order 123
  std::printf("in order %d\n", *pinned);
  float milliseconds = 0;
  // CHECK-NEXT: : cudaErrorInvalidResourceHandle
  SHOW(cudaEventElapsedTime(&milliseconds, added, added));
}

void registered_memory() {
  alignas(4096) static int page[1024];
  int* mapped = nullptr;
  cudaHostRegister(page, sizeof page, cudaHostRegisterMapped);
  cudaHostGetDevicePointer(&mapped, page, 0);
  add<<<1, 1>>>(mapped + 1023, 9);
  cudaDeviceSynchronize();
  cudaPointerAttributes where{};
  cudaPointerGetAttributes(&where, page + 5);
  // CHECK-NEXT: mapped 9, host 1
  std::printf("mapped %d, host %d\n", page[1023], where.type == cudaMemoryTypeHost);
  // CHECK-NEXT: : cudaErrorHostMemoryAlreadyRegistered
  SHOW(cudaHostRegister(page, sizeof page, 0));
}

void attributes_and_reset() {
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, tiled);
  // CHECK-NEXT: shared 400, threads 64
  std::printf("shared %zu, threads %d\n", attributes.sharedSizeBytes, attributes.maxThreadsPerBlock);
  // CHECK-NEXT: counter 7
  // CHECK-NEXT: counter 7
  for (int round = 0; round < 2; ++round) {
    int* address = nullptr;
    cudaGetSymbolAddress(reinterpret_cast<void**>(&address), counter);
    add<<<1, 1>>>(address, 2);
    std::printf("counter %d\n", read(address));
    cudaDeviceReset();
  }
}

int main() {
  bad_arguments();
  volumes();
  streams();
  registered_memory();
  attributes_and_reset();
}
