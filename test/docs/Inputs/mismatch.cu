__global__ void mismatch(int* out) {
  if (threadIdx.x < 8 || threadIdx.x >= 32)
    __syncthreads();
  else
    out[threadIdx.x] = __shfl_sync(0xffffffff, 1, 0);
}

int main() {
  int* out = nullptr;
  cudaMalloc(&out, 64 * sizeof(int));
  mismatch<<<1, 64>>>(out);
}
