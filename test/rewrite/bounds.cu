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

// What is not checked is listed, and draws no warning.
// RUN: %culprit --strict --bounds sites --json %s | FileCheck %s --check-prefix JSON
// JSON: "unchecked": [
// JSON: "text": "i[p]",
// JSON-NEXT: "reason": "its index comes first"
struct iterator {
  __device__ int operator[](int) const { return 0; }
};
// CHECK: bounds in at: from[1] (not checked: in another instantiation{{.*}})
template <class T> __device__ int at(T from) { return from[1]; }

__global__ void unchecked(int* p, int i, float* angle, float* sine) {
  // CHECK: bounds in unchecked: i[p] (not checked: its index comes first)
  i = i[p] + at(p) + at(iterator());
  // CHECK: bounds in unchecked: asm (not checked: its address is in assembly)
  asm("ld.u32 %0, [%1];" : "=r"(i) : "l"(p));
  // CHECK: bounds in unchecked: sincosf(1, sine, angle) (not checked: it hands a pointer to a library's function)
  sincosf(1, sine, angle);
  float both[2];
  // CHECK: bounds in unchecked: memcpy(both, p, 8){{$}}
  memcpy(both, p, 8);
  memcpy(&i, &angle, 4);
}
