// A softmax that does not subtract the largest score first. One large score turns its own weight into NaN, and the others into 0.
#include <cstdio>

__global__ void softmax(const float* scores, float* weights, int length) {
  float total = 0;
  for (int i = 0; i < length; ++i) total += expf(scores[i]);
  const float share = expf(scores[threadIdx.x]);
  weights[threadIdx.x] = share / total;
}

int main() {
  float* memory = nullptr;
  cudaMallocManaged(&memory, 8 * sizeof(float));
  const float scores[4] = {1, 2, 100, 3};
  cudaMemcpy(memory, scores, sizeof scores, cudaMemcpyDefault);
  softmax<<<1, 4>>>(memory, memory + 4, 4);
  cudaDeviceSynchronize();
  std::printf("%g %g %g %g\n", memory[4], memory[5], memory[6], memory[7]);
}
