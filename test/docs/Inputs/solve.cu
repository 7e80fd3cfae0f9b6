__global__ void solve(unsigned long long* turns) {
  for (;;) atomicAdd(turns, 1);
}

int main() {
  unsigned long long* turns = nullptr;
  cudaMalloc(&turns, sizeof *turns);
  solve<<<2, 32>>>(turns);
  cudaDeviceSynchronize();
}
