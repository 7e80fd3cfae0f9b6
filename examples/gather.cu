// An ordinary CUDA program with an ordinary assert. Try it with: culprit run examples/gather.cu
#include <cassert>
#include <cstdio>
#include <exception>
#include <vector>

__global__ void gather(float* out, const float* table, const int* index, int n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  assert(index[i] < n);
  out[i] = table[index[i]];
}

template <class T> T* to_device(const std::vector<T>& values) {
  T* copy = nullptr;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

float gather_last(const std::vector<float>& table, const std::vector<int>& index) {
  const int n = static_cast<int>(table.size());
  float* out = to_device(std::vector<float>(index.size()));
  gather<<<4, 256>>>(out, to_device(table), to_device(index), n);
  float last = 0;
  cudaMemcpy(&last, out + index.size() - 1, sizeof last, cudaMemcpyDeviceToHost);
  return last;
}

int main() {
  const std::vector<float> table(1024, 2.5F);
  std::vector<int> index(1024, 7);
  for (int i = 519; i < 522; ++i) index[i] = 1031;
  try {
    gather_last(table, index);
  } catch (const std::exception& error) {
    std::printf("caught:\n%s\n\n", error.what());
  }

  index.assign(1024, 7);
  std::printf("the next launch, in the same process, gives %g\n", gather_last(table, index));
}
