// Thrust, CUB and inline PTX give the host's results, and `detect` finds nothing in them.
// RUN: %build %s -o %t
// RUN: %t | FileCheck %s
// RUN: %if sim %{ env CULPRIT_OPTIONS=detect=all:seed=3 %t | FileCheck %s %}
#include <cub/block/block_scan.cuh>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

/// Makes Thrust merge, where it would otherwise sort by radix.
struct descending {
  __device__ bool operator()(int a, int b) const { return a > b; }
};

__global__ void scan_block(int* values) {
  using scan = cub::BlockScan<int, 96>;
  __shared__ scan::TempStorage storage;
  scan(storage).InclusiveSum(values[threadIdx.x], values[threadIdx.x]);
}

__global__ void by_assembly(int* out) {
  int lane, field;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm("{\n.reg .pred odd;\n.reg .b32 bit;\nand.b32 bit, %1, 1;\nsetp.ne.b32 odd, bit, 0;\nmov.b32 %0, -1;\n"
      "@odd bfe.u32 %0, %1, 1, 2;\n}"
      : "=&r"(field)
      : "r"(lane));
  out[lane] = field;
}

std::vector<int> to_host(const thrust::device_vector<int>& values) {
  std::vector<int> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

int main() {
  // Several tiles, and a partial one.
  std::vector<int> wanted(20011);
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = i * 7919 % 1009 - 500;
  thrust::device_vector<int> values(wanted.begin(), wanted.end());
  int* const raw = values.data().get();

  // CHECK: reduce 1
  std::printf("reduce %d\n", thrust::reduce(values.begin(), values.end()) == std::accumulate(wanted.begin(), wanted.end(), 0));
  // CHECK: scan 1
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
  std::printf("scan %d\n", to_host(values) == wanted);
  // CHECK: sort 1
  thrust::sort(values.begin(), values.end(), descending{});
  thrust::sort(values.begin(), values.end());
  std::sort(wanted.begin(), wanted.end());
  std::printf("sort %d\n", to_host(values) == wanted);
  // CHECK: unique 1
  values.erase(thrust::unique(values.begin(), values.end()), values.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  std::printf("unique %d\n", to_host(values) == wanted);
  // CHECK: block scan 1
  scan_block<<<1, 96>>>(raw);
  std::partial_sum(wanted.begin(), wanted.begin() + 96, wanted.begin());
  std::printf("block scan %d\n", to_host(values) == wanted);
  // CHECK: assembly -1 2 3
  by_assembly<<<1, 32>>>(raw);
  wanted = to_host(values);
  std::printf("assembly %d %d %d\n", wanted[4], wanted[5], wanted[7]);
}
