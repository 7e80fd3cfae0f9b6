#include <cassert>
#include <functional>

__global__ void update(int step) { assert(step < 0); }

void take_step() { update<<<1, 1>>>(1); }

int main() {
  const std::function<void()> step = take_step;
  step();
}
