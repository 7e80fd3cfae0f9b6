// Launches that the device makes. A GPU prints the same.
// RUN: %build -rdc=true -I%S/Inputs %s -o %t
// RUN: %t | FileCheck %s
// RUN: %if sim %{ env CULPRIT_OPTIONS=detect=all %t | FileCheck %s %}
#include "compare.h"

#include <cassert>
#include <culprit/culprit.h>

__global__ void append(int* number, int digit) {
  assert(digit < 10);
  *number = *number * 10 + digit;
}

__global__ void descend(int* number, int depth) {
  *number = *number * 10 + depth;
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, depth + 5);
  if (depth < 2) descend<<<1, 1>>>(number, depth + 1);
}

int main() {
  int* const number = managed<int>(1);
  // CHECK: number 1276
  descend<<<1, 1>>>(number, 1);
  cudaDeviceSynchronize();
  std::printf("number %d\n", *number);
  try {
    descend<<<1, 1>>>(number, 5);
    cudaDeviceSynchronize();
  } catch (const culprit::assertion_error& error) {
    // CHECK: line 11 in append, under descend
    std::printf("line %d in %s, under %s\n", error.line(), error.kernel().c_str(), error.report().launch->kernel.c_str());
  }
}
