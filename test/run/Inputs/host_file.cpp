// Host code that culprit neither sees nor rewrites.
#include <cuda_runtime_api.h>

void note_last_error(cudaError_t* seen) { *seen = cudaGetLastError(); }
cudaError_t wait_in_host_file() { return cudaDeviceSynchronize(); }
