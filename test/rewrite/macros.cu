// A macro with a site in it is cloned for each use, so that each use is a site, and what it stringifies stays the same.
// RUN: %culprit sites %s | %check
// RUN: %compiles %s
// RUN: sh -c 'nvcc -E -Xcompiler -P -I"$0" "$("$@")"' %include %culprit rewrite %s -o %t.out | %expect TEXT
#include <cassert>
#include <cstdio>

#define DIE() __trap()
#define REQUIRE(c) do { if (!(c)) DIE(); } while (0)
#define TWICE(statement) statement; statement
#define DEFINE_KERNEL(name) __global__ void name##_kernel(int n) { assert(n); }
#define LAUNCH(name, ...) name##_kernel<<<1, 1>>>(__VA_ARGS__)
#define TRACED(statement) do { std::puts(#statement); statement; } while (0)
#define OUTER(statement) TRACED(statement)

__global__ void kernel(int n) {
  // CHECK: macros.cu:[[#@LINE+1]]:3: trap in kernel
  REQUIRE(n != 1);
  // CHECK-NEXT: macros.cu:[[#@LINE+1]]:3: trap in kernel
  REQUIRE(
      n != 2);
  // CHECK-NEXT: macros.cu:[[#@LINE+2]]:7: assert in kernel: n != 3
  TWICE(
      assert(n != 3));
}

// CHECK: macros.cu:[[#@LINE+1]]:1: assert in made_kernel: n
DEFINE_KERNEL(made)

void host() {
  // CHECK-NEXT: macros.cu:[[#@LINE+1]]:3: launch in host
  LAUNCH(made, 1);
  // TEXT: puts("(kernel<<<1, 2>>>(3))"){{.*}}launched(
  TRACED((kernel<<<1, 2>>>(3)));
  // TEXT: puts("cudaSetDevice(0)"){{.*}}checked(
  OUTER(cudaSetDevice(0));
}
