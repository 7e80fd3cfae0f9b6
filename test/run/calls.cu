// A runtime call whose result is discarded raises its error. Any other use of the result is the program's business.
// RUN: %scenarios %s -o %t
// RUN: %t
// RUN: %if gpu %{ env CUDA_VISIBLE_DEVICES=-1 %t no_device %}
#include "scenario.h"

constexpr size_t too_much = size_t{1} << 46;

SCENARIO(out_of_memory) {
  char* memory = nullptr;
  const auto error = THROWN(culprit::out_of_memory, cudaMalloc(&memory, too_much));
  EXPECT_EQ(error.requested(), too_much);
  EXPECT(error.available() > 0 && error.available() < too_much && error.context_alive());
  EXPECT_EQ(error.code(), cudaErrorMemoryAllocation);
  EXPECT_AT(error.report(), "cudaMalloc(");
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

SCENARIO(copies) {
  using culprit::transfer_direction;
  using culprit::transfer_error;
  char *device = on_device<char>(16), host[16] = {};
  EXPECT(THROWN(transfer_error, cudaMemcpy(nullptr, host, 16, cudaMemcpyHostToDevice)).direction() ==
         transfer_direction::to_device);
  EXPECT(THROWN(transfer_error, cudaMemcpyAsync(host, nullptr, 16, cudaMemcpyDeviceToHost)).direction() ==
         transfer_direction::to_host);
  EXPECT(THROWN(transfer_error, cudaMemcpy(device, nullptr, 16, cudaMemcpyDeviceToDevice)).direction() ==
         transfer_direction::on_device);
}

__device__ int table[4];

SCENARIO(a_copy_past_a_symbol) {
  int host[8] = {};
  EXPECT_HAS(culprit::to_json(RAISED(transfer_error, cudaMemcpyToSymbol(table, host, sizeof host))), "\"to_device\"");
}

SCENARIO(other_classes) {
  EXPECT_EQ(RAISED(device_not_found, cudaSetDevice(99)).code_name, "cudaErrorInvalidDevice");
  EXPECT_EQ(THROWN(culprit::invalid_argument, cudaMemset(nullptr, 0, 16)).func(), "cudaMemset");
  cudaEvent_t unrecorded;
  cudaEventCreate(&unrecorded);
  float time = 0;
  EXPECT_EQ(THROWN(culprit::backend_error, cudaEventElapsedTime(&time, unrecorded, unrecorded)).backend(), "cuda");
}

NAMED_SCENARIO(no_device) { RAISED(no_device, cudaSetDevice(0)); }

#define SELECT(n) cudaSetDevice(n)
#define QUIETLY(call)                                                                                                  \
  do {                                                                                                                 \
    call;                                                                                                              \
  } while (0)
template <class T> void allocate(T** memory) { cudaMalloc(memory, too_much); }

SCENARIO(ways_to_discard) {
  int turns = 0;
  float* memory = nullptr;
  RAISED(device_not_found, if (turns == 0) cudaSetDevice(99); else cudaSetDevice(0));
  RAISED(device_not_found, for (; turns < 1; cudaSetDevice(99))++ turns);
  RAISED(device_not_found, cudaSetDevice(99), ++turns);
  RAISED(device_not_found, turns ? cudaSetDevice(99) : cudaSetDevice(0));
  RAISED(device_not_found, (::cudaSetDevice(99)));
  RAISED(device_not_found, SELECT(99));
  RAISED(device_not_found, QUIETLY(cudaSetDevice(99)));
  RAISED(out_of_memory, allocate(&memory));
  EXPECT_EQ(turns, 1);
}

cudaError_t returned() { return cudaSetDevice(99); }

SCENARIO(ways_to_keep) {
  (void)cudaSetDevice(99);
  static_cast<void>(cudaSetDevice(99));
  const cudaError_t kept = cudaSetDevice(99);
  if (cudaSetDevice(99)) returned();
  const cudaError_t last = ({ cudaSetDevice(99); });
  static_assert(std::is_same<decltype(cudaSetDevice(0)), cudaError_t>::value, "the type is unchanged");
  EXPECT(kept == cudaErrorInvalidDevice && last == kept && !culprit::last_report());
}

SCENARIO(codes_that_are_never_raised) {
  (void)cudaSetDevice(99);
  cudaPeekAtLastError();
  cudaGetLastError();
  cudaGetDeviceCount(nullptr);
  alignas(4096) static char page[4096];
  cudaHostRegister(page, sizeof page, 0);
  cudaHostRegister(page, sizeof page, 0);
  cudaHostUnregister(page);
  cudaHostUnregister(page);
  EXPECT(!culprit::last_report());
}

SCENARIO(a_failed_free_is_reported_and_not_thrown) {
  int* memory = on_device<int>();
  cudaFree(memory);
  cudaFree(memory);
  EXPECT_EQ(culprit::last_report().func, "cudaFree");
}

__global__ void fails() { __trap(); }

SCENARIO(a_kernels_failure_is_raised_whatever_becomes_of_the_result) {
  culprit::configure("check=deferred");
  int *memory = on_device<int>(), host = 0;
  cudaEvent_t event;
  cudaEventCreate(&event);
  RAISED(trap_error, fails<<<1, 1>>>(); (void)cudaDeviceSynchronize());
  RAISED(trap_error, fails<<<1, 1>>>(); host = cudaStreamSynchronize(nullptr));
  RAISED(trap_error, fails<<<1, 1>>>(); while (cudaStreamQuery(nullptr) == cudaErrorNotReady){});
  RAISED(trap_error, fails<<<1, 1>>>(); cudaEventRecord(event); cudaEventSynchronize(event));
  RAISED(trap_error, fails<<<1, 1>>>(); cudaMemcpy(&host, memory, sizeof host, cudaMemcpyDeviceToHost));
  RAISED(trap_error, fails<<<1, 1>>>(); cudaMemcpyFromSymbol(&host, table, sizeof host));
  RAISED(trap_error, fails<<<1, 1>>>(); cudaFree(memory));
  cudaPointerAttributes attributes;
  cudaPointerGetAttributes(&attributes, memory);
  EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
}
