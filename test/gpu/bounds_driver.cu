// --bounds on memory that the driver API allocates and frees, on kernels that it launches, and in graphs.
// RUN: %culprit --strict --bounds %target -I%S/../run/Inputs %s -o %t -lcuda -L%cuda_lib/stubs
// RUN: %t
#include "bounds_finding.h"

#include <cuda.h>
#include <culprit/pool.h>
#include <dlfcn.h>

__global__ void poke(int* p, long i) { p[i] = 1; }
struct holder {
  int unused;
  int* p;
};
__global__ void poke_member(holder held, long i) { held.p[i] = 1; }
__global__ void poke_loaded(int** p, long i) { p[0][i] = 1; }

int* from_driver(size_t bytes) {
  cudaFree(nullptr);
  CUdeviceptr made = 0;
  EXPECT(cuMemAlloc(&made, bytes) == CUDA_SUCCESS);
  return reinterpret_cast<int*>(made);
}

/// As a library with a cudart of its own does.
void free_out_of_sight(int* p) {
  const auto real = reinterpret_cast<CUresult (*)(int*)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemFree_v2"));
  EXPECT(real(p) == CUDA_SUCCESS);
}

SCENARIO(an_allocation_of_the_drivers) {
  int *first = from_driver(512), *second = from_driver(400);
  poke<<<1, 1>>>(first + 128, -1);
  EXPECT_EQ(FINDING(poke<<<1, 1>>>(first + 1, 127)), "128 of 128");
  EXPECT_EQ(FINDING(poke_member<<<1, 1>>>({0, second}, 100)), "100 of 100");
}

SCENARIO(its_address_is_used_again) {
  int** table = managed<int*>();
  for (const size_t count : {100, 120, 50, 110}) {
    *table = from_driver(count * sizeof(int));
    poke_loaded<<<1, 1>>>(table, count - 1);
    EXPECT_EQ(FINDING(poke<<<1, 1>>>(*table, count)), text_of(count) + " of " + text_of(count));
    free_out_of_sight(*table);
  }
}

SCENARIO(the_runtimes_allocation_is_freed_by_the_driver) {
  int** table = managed<int*>();
  for (const bool is_seen : {true, false}) {
    int* p = on_device<int>(1000);
    poke<<<1, 1>>>(p, 0);
    is_seen ? void(cuMemFree(CUdeviceptr(p))) : free_out_of_sight(p);
    *table = from_driver(4200);
    EXPECT(cudaMemset(*table, 0, 4200) == cudaSuccess);
    is_seen ? poke_loaded<<<1, 1>>>(table, 1049) : poke<<<1, 1>>>(*table, 1049);
    cuMemFree(CUdeviceptr(*table));
  }
}

SCENARIO(ranges_that_a_program_maps_side_by_side) {
  cudaFree(nullptr);
  constexpr size_t page = 2 << 20;
  CUdeviceptr start = 0;
  cuMemAddressReserve(&start, 2 * page, 0, 0, 0);
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  for (const size_t offset : {size_t{0}, page}) {
    CUmemGenericAllocationHandle memory;
    cuMemCreate(&memory, page, &kind, 0);
    cuMemMap(start + offset, page, 0, memory, 0);
    EXPECT(cuMemSetAccess(start + offset, page, &access, 1) == CUDA_SUCCESS);
    poke<<<1, 1>>>(reinterpret_cast<int*>(start), (offset + page) / sizeof(int) - 1);
  }
  culprit::mark_allocated(reinterpret_cast<int*>(start), 400);
  EXPECT_EQ(FINDING(poke<<<1, 1>>>(reinterpret_cast<int*>(start), 100)), "100 of 100");
}

SCENARIO(a_launch_through_the_driver_sees_a_new_allocation) {
  cudaFunction_t function;
  int* p = on_device<int>(25 << 20);
  poke<<<1, 1>>>(p, 0);
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(poke));
  cudaFree(p);
  cudaMalloc(&p, 101 << 20);
  long last = (101 << 20) / 4 - 1;
  void* arguments[] = {&p, &last};
  EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr) == CUDA_SUCCESS);
  culprit::check();
}

struct request {
  int* volatile p;
  volatile int index;
};
__global__ void serve(request* mailbox) {
  for (int served = 0; served < 3; ++served) {
    while (!mailbox->p) {}
    mailbox->p[mailbox->index] = 1;
    __threadfence_system();
    mailbox->p = nullptr;
  }
}

SCENARIO(a_persistent_kernel_is_handed_the_same_address_with_a_new_size) {
  culprit::configure("check=deferred");
  cudaStream_t serving, allocating;
  cudaStreamCreateWithFlags(&serving, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&allocating, cudaStreamNonBlocking);
  request* mailbox;
  cudaHostAlloc(&mailbox, sizeof *mailbox, cudaHostAllocMapped);
  mailbox->p = nullptr;
  int* p;
  cudaMallocAsync(&p, 4000, allocating);
  serve<<<1, 1, 0, serving>>>(mailbox);
  for (const int count : {1000, 2000, 3000}) {
    cudaStreamSynchronize(allocating);
    mailbox->index = count - 1;
    mailbox->p = p;
    while (mailbox->p) {}
    cudaFreeAsync(p, allocating);
    cudaMallocAsync(&p, (count + 1000) * sizeof(int), allocating);
  }
  culprit::check();
}

SCENARIO(frees_and_marks_during_a_capture) {
  int *arena = on_device<int>(1000), *spare = on_device<int>();
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  for (const int count : {100, 10}) {
    culprit::mark_allocated(arena, count * sizeof(int), stream);
    poke<<<1, 1, 0, stream>>>(arena, count - 1);
    culprit::mark_freed(arena, stream);
  }
  EXPECT(cudaFree(spare) == cudaSuccess);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  cudaGraphInstantiate(&executable, graph);
  culprit::mark_allocated(arena, 4, stream);
  cudaGraphLaunch(executable, stream);
  culprit::check();
}
