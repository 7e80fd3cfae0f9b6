// Calls, variables, the device heap and printf, optimised and not.
// RUN: %build -I%S/Inputs %s -o %t && %t | %check
// RUN: %build -I%S/Inputs -G %s -o %t.debug && %t.debug | %check
#include "compare.h"

#include <cuda/atomic>
#include <cuda_fp16.h>

struct shape {
  __device__ virtual ~shape() {}
  __device__ virtual int area() const = 0;
};

struct square : shape {
  __device__ explicit square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};

struct record {
  char tag;
  double weights[3];
};

struct __attribute__((packed)) label {
  char mark;
  const char* text;
};

__device__ int table[4] = {10, 20, 30};
__device__ int* second = &table[1];
__device__ label title = {'#', "packed"};
__constant__ double scale = 1.5;
__managed__ int launches = 40;

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

/// Only ever called through a pointer, so no kernel names its shared variable.
__device__ int remember(int value) {
  __shared__ volatile int kept;
  kept = value;
  return kept + 1;
}

__device__ int (*operations[])(int) = {fibonacci, remember};

__device__ __noinline__ record doubled(record r, int which) {
  r.weights[which] *= 2;
  return r;
}

__device__ __noinline__ int space_of(const void* p) { return __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p); }

__global__ void calls(record r, int one, shape** made) {
  __shared__ volatile int mine;
  mine = 5;
  // CHECK: pointers 55 8 5
  printf("pointers %d %d %d\n", operations[one - 1](10), operations[one](7), mine);
  // CHECK-NEXT: by value r 5.0 2.5
  printf("by value %c %.1f %.1f\n", r.tag, doubled(r, one).weights[one], r.weights[one]);
  // CHECK-NEXT: variables 20 0 #packed 1.5 42
  printf("variables %d %d %c%s %g %d\n", *second, table[one + 2], title.mark, title.text, scale, ++launches);
  // CHECK-NEXT: spaces 1 2 4
  printf("spaces %d %d %d\n", space_of(table), space_of(const_cast<int*>(&mine)), space_of(&one));
  // CHECK-NEXT: formats [   42] [ab ] [+1.0e+02] [ff] [18446744073709551615] 100%
  printf("formats [%*d] [%-3.2s] [%+.1e] [%hx] [%lu] 100%%\n", 5, 42, "abc", 100.0, short(255), ~0UL);
  *made = new square(6);
}

__global__ void use(shape** made) {
  // CHECK-NEXT: area 36, too large 1
  printf("area %d, too large %d\n", (*made)->area(), malloc(1 << 30) == nullptr);
  delete *made;
}

struct totals {
  unsigned long long largest;
  unsigned countdown;
  float real;
  int relaxed;
  __half2 pair;
  float4 vector;
};

__global__ void accumulate(totals* t) {
  atomicMax(&t->largest, 1ULL << threadIdx.x);
  atomicDec(&t->countdown, 9);
  atomicAdd(&t->real, 0.25f);
  atomicAdd(&t->pair, __floats2half2_rn(1, 2));
  cuda::atomic_ref<int, cuda::thread_scope_device>(t->relaxed).fetch_add(2);
  if (threadIdx.x == 0) t->vector = make_float4(1, 2, 3, __ldg(&table[2]));
}

int main() {
  shape** made = managed<shape*>(1);
  ++launches;
  calls<<<1, 1>>>(record{'r', {1, 2.5, 3}}, 1, made);
  use<<<1, 1>>>(made);
  totals* t = managed<totals>(1);
  accumulate<<<1, 43>>>(t);
  cudaDeviceSynchronize();
  // CHECK-NEXT: totals 4398046511104 7 10.75 86 86 30, launches 42
  std::printf("totals %llu %u %g %d %g %g, launches %d\n", t->largest, t->countdown, t->real, t->relaxed,
              __high2float(t->pair), t->vector.w, launches);
}
