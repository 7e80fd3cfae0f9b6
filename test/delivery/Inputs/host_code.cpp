#include "host_code.h"

namespace host_code {
cudaError_t wait(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t read_back(const int* from) {
  int result = 0;
  return cudaMemcpy(&result, from, sizeof result, cudaMemcpyDeviceToHost);
}

void wait_and_discard(cudaStream_t stream) { cudaStreamSynchronize(stream); }

void free_and_discard(void* memory) { cudaFree(memory); }

void ask_and_discard() {
  int device = 0;
  cudaEvent_t event = nullptr;
  cudaGetDevice(&device);
  cudaSetDevice(device);
  cudaEventCreate(&event);
  cudaEventDestroy(event);
}

cudaError_t take_last_error() { return cudaGetLastError(); }
cudaError_t peek_at_last_error() { return cudaPeekAtLastError(); }
} // namespace host_code
