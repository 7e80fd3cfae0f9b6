#include <cassert>
#include <culprit/culprit.h>

__global__ void scale(int factor) { assert(factor > 0); }

int main() {
  for (int i = 0; i < 13; ++i) culprit::try_with([] { scale<<<1, 1>>>(0); });
}
