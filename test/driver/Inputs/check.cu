#include <cassert>
#include <cstdio>
#include <exception>

__global__ void check(int n) { assert(n < 4); }

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) std::printf("[%s]\n", argv[i]);
  try {
    check<<<1, 1>>>(argc);
  } catch (const std::exception& error) {
    std::printf("caught %s\n", error.what());
    return 7;
  }
}
