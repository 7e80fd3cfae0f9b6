#include <cassert>
#include <cuda.h>

__global__ void scale(int factor) { assert(factor > 0); }

int main() {
  scale<<<1, 1>>>(0);
  cuCtxSynchronize();
}
