// The kernels of a stand-in for an extension module. module.cpp has its bindings.
#include <cassert>

__global__ void limit(int n) { assert(n < 4); } // @assert
__global__ void write_to(int* address) { *address = 1; }

void launch_kernel(int which, int n) {
  if (which == 0) limit<<<1, 1>>>(n);
  if (which == 1) limit<<<1, n>>>(0);
  if (which == 2) write_to<<<1, 1>>>(reinterpret_cast<int*>(n));
}

// Nothing may be thrown out of these two.
extern "C" void launch_and_ignore_refusal(int threads) { limit<<<1, threads>>>(0); }
extern "C" int wait_for_code() { return cudaDeviceSynchronize(); }
