#include <cassert>

__global__ void fails(int n) { assert(n < 0); }
__global__ void throws() { throw 5; }

void start_failing(cudaStream_t stream) noexcept { fails<<<1, 1, 0, stream>>>(1); }
void start_throwing() { throws<<<1, 1>>>(); }
