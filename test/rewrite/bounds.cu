// RUN: %culprit --bounds sites %s | %check --implicit-check-not "bounds in"
// RUN: %culprit sites %s | not grep "bounds in"
__global__ void kernel(int* p, int i, int** end) {
  int grid[2][3] = {};
  // CHECK: bounds in kernel: p[i]{{$}}
  p[i] = grid[1][2] + sizeof p[i + 1];
  // CHECK-DAG: bounds in kernel: grid[i]{{$}}
  // CHECK-DAG: bounds in kernel: grid[i][i]{{$}}
  grid[i][i] = 1;
  // CHECK: bounds in kernel: *(p + 2){{$}}
  i = *(p + 2);
  p = &p[i];
}

int on_host(int* p, int i) { return p[i]; }
