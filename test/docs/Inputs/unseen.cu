#include <cassert>
#include <cuda.h>

// It fails late, so that the launch itself cannot know.
__global__ void scale(int factor) {
  for (int i = 0; i < 500; ++i) __nanosleep(1000000);
  assert(factor > 0);
}

int main() {
  scale<<<1, 1>>>(0);
  cuCtxSynchronize();
}
