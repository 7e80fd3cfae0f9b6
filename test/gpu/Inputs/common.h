#pragma once

#include <cassert>
#include <cstdio>
#include <culprit/culprit.h>
#include <string>

template <class Body> void show(const char* title, Body body) {
  try {
    body();
    std::printf("%s: completed\n", title);
  } catch (const std::exception& error) {
    std::printf("%s: %s\n", title, error.what());
  }
  std::fflush(stdout);
}

inline int* device_ints(size_t count) {
  int* values = nullptr;
  cudaMalloc(&values, count * sizeof(int));
  cudaMemset(values, 0, count * sizeof(int));
  cudaDeviceSynchronize();
  return values;
}
