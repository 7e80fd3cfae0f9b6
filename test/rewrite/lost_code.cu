// Code that nvcc accepts and Clang does not is never called safe, and what is lost with it draws a warning.
// RUN: %culprit sites %s | %check
// RUN: %culprit --bounds nvcc -c %s -o %t.o 2>&1 | %expect WARNING
#include <cassert>

#ifdef CULPRIT_SCANNING
#define DECLARE(name) undeclared_type name
#else
#define DECLARE(name) int name = 0
#endif

// WARNING: lost_code.cu:[[#@LINE+2]]:{{.*}} left alone: Clang could not parse the code around it
__device__ void helper(int* p) {
  DECLARE(index);
  p[index] = 1;
}

// CHECK: kernel calls_it: a failure ends the context: Clang could not parse helper at {{.*}}lost_code.cu:[[#@LINE-4]]: unknown type
__global__ void calls_it(int* p) { assert(p); helper(p); }
// CHECK: kernel apart: the GPU survives a failure
__global__ void apart(int* p) { assert(p); }

#include <stdexcept>
#define REQUIRE(condition) if (!(condition)) throw std::invalid_argument(#condition)
// CHECK: kernel throws: the GPU survives a failure
template <class T> __global__ void throws(T* p) { REQUIRE(p); }
template __global__ void throws(int*);
#define REQUIRE_AND_LOSE(condition) REQUIRE(condition); DECLARE(index)
// CHECK: kernel throws_and_loses: a failure ends the context: Clang could not parse {{.*}} unknown type
__global__ void throws_and_loses(int* p) { REQUIRE_AND_LOSE(p); p[index] = 1; }
