// cudart itself, for the entry points that the linker sends to the shims. Each is weak, since no cudart has them all:
// CUDA 12 lacks the two-step launch, and the simulator lacks graphs.
#pragma once

#include <cuda_runtime_api.h>

extern "C" {
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream);
void __cudaRegisterFunction(void** module, const char* function, char* device_function, const char* name, int limit,
                            uint3* thread, uint3* block, dim3* block_size, dim3* grid_size, int* warp_size);

#define CULPRIT_REAL(name) [[gnu::weak]] decltype(name) __real_##name;
#define CULPRIT_REAL_PAIR(name, suffix) [[gnu::weak]] decltype(name) __real_##name, __real_##name##suffix;
CULPRIT_REAL(__cudaRegisterFunction)
CULPRIT_REAL(__cudaGetKernel)
CULPRIT_REAL_PAIR(__cudaLaunchKernel, _ptsz)
CULPRIT_REAL_PAIR(cudaLaunchKernel, _ptsz)
CULPRIT_REAL_PAIR(cudaLaunchKernelExC, _ptsz)
CULPRIT_REAL_PAIR(cudaLaunchCooperativeKernel, _ptsz)
CULPRIT_REAL_PAIR(cudaGraphLaunch, _ptsz)
CULPRIT_REAL_PAIR(cudaStreamBeginCapture, _ptsz)
CULPRIT_REAL_PAIR(cudaStreamEndCapture, _ptsz)
CULPRIT_REAL(cudaGraphInstantiate)
CULPRIT_REAL(cudaGraphInstantiateWithFlags)
CULPRIT_REAL(cudaGraphExecUpdate)
CULPRIT_REAL(cudaGraphExecDestroy)
CULPRIT_REAL(cudaGraphDestroy)
CULPRIT_REAL(cudaDeviceSynchronize)
CULPRIT_REAL(cudaDeviceReset)
CULPRIT_REAL_PAIR(cudaStreamSynchronize, _ptsz)
CULPRIT_REAL_PAIR(cudaStreamQuery, _ptsz)
CULPRIT_REAL(cudaStreamDestroy)
CULPRIT_REAL(cudaEventSynchronize)
CULPRIT_REAL(cudaEventQuery)
CULPRIT_REAL_PAIR(cudaEventRecord, _ptsz)
CULPRIT_REAL(cudaGetLastError)
CULPRIT_REAL(cudaPeekAtLastError)
CULPRIT_REAL_PAIR(cudaMemcpy, _ptds)
CULPRIT_REAL_PAIR(cudaMemcpyAsync, _ptsz)
CULPRIT_REAL_PAIR(cudaMemcpy2D, _ptds)
CULPRIT_REAL_PAIR(cudaMemcpy2DAsync, _ptsz)
CULPRIT_REAL_PAIR(cudaMemcpy3D, _ptds)
CULPRIT_REAL_PAIR(cudaMemcpy2DFromArray, _ptds)
CULPRIT_REAL_PAIR(cudaMemcpy2DToArray, _ptds)
CULPRIT_REAL_PAIR(cudaMemcpyToSymbol, _ptds)
CULPRIT_REAL_PAIR(cudaMemcpyFromSymbol, _ptds)
CULPRIT_REAL(cudaMemcpyPeer)
CULPRIT_REAL_PAIR(cudaMemset, _ptds)
CULPRIT_REAL_PAIR(cudaMemsetAsync, _ptsz)
CULPRIT_REAL(cudaMalloc)
CULPRIT_REAL(cudaMallocManaged)
CULPRIT_REAL(cudaMallocPitch)
CULPRIT_REAL(cudaMalloc3D)
CULPRIT_REAL(cudaMallocHost)
CULPRIT_REAL(cudaHostAlloc)
CULPRIT_REAL_PAIR(cudaMallocAsync, _ptsz)
CULPRIT_REAL_PAIR(cudaMallocFromPoolAsync, _ptsz)
CULPRIT_REAL(cudaFree)
CULPRIT_REAL(cudaFreeHost)
CULPRIT_REAL(cudaFreeArray)
CULPRIT_REAL_PAIR(cudaFreeAsync, _ptsz)
#undef CULPRIT_REAL_PAIR
#undef CULPRIT_REAL
}
