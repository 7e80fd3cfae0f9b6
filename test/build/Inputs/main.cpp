// Shows that the checks are in. Plain CUDA would throw nothing: neither for the assert, nor where there is no GPU.
#include <cstdio>
#include <exception>

void start(int n);

int main() {
  try {
    start(9);
    std::puts("unchecked");
  } catch (const std::exception& error) {
    std::printf("caught: %s\n", error.what());
  }
}
