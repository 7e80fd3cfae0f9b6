#include <cassert>
#include <cstdio>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

struct check {
  __device__ void operator()(int value) const { assert(value < 999); }
};

int main() {
  try {
    thrust::for_each_n(thrust::device, thrust::counting_iterator<int>(0), 1000, check());
  } catch (const thrust::system_error& error) {
    std::puts(error.what());
  }
}
