// Neighbouring doubles that are converted to floats and back are rounded, though the host's compiler could treat them as a vector.
// RUN: %build %s -o %t && %t | %check
// CHECK: 0.10000000149011612 inf
#include <cstdio>

__global__ void narrow(double2* pairs) {
  const double2 pair = pairs[threadIdx.x];
  pairs[threadIdx.x] = make_double2(float(pair.x), float(pair.y));
}

int main() {
  double2* pair = nullptr;
  cudaMallocManaged(&pair, sizeof *pair);
  *pair = {0.1, 1e60};
  narrow<<<1, 1>>>(pair);
  cudaDeviceSynchronize();
  std::printf("%.17g %g\n", pair->x, pair->y);
}
