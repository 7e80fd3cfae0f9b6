#include "limit.cuh"

static __global__ void kernel(int n) { limit(n); }

void start(int n) { kernel<<<1, 1>>>(n); }
