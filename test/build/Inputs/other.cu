__global__ void other(int* values) { values[threadIdx.x] = 1; }

int main() {}
