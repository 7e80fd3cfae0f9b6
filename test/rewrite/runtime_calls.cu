// Which calls of the CUDA runtime are sites, and with which flags: 0x2 is result_discarded, 0x4 result_voided and 0x10
// call_waits.
// RUN: %unit_header %s | %check --implicit-check-not call_site
// RUN: %rewritten %s | %expect TEXT
// RUN: %compiles -rdc=true %s
#include <cassert>
#include <cstdio>

__global__ void kernel() {}
__device__ int symbol;

int used(int* p, cudaEvent_t event, float* time, const cudaLaunchConfig_t* config) {
  int sum = 0;
  // CHECK: launch_call_site, 0, [[#@LINE+1]], {{.*}}"cudaLaunchKernelEx"
  sum += cudaLaunchKernelEx(config, kernel);
  // CHECK: call_site, 0x10, [[#@LINE+1]], {{.*}}"cudaMemcpyAsync"
  sum += cudaMemcpyAsync(p, p + 1, 4, cudaMemcpyDefault);
  // CHECK: call_site, 0x10, [[#@LINE+1]], {{.*}}"cudaMemcpyFromSymbol"
  sum += cudaMemcpyFromSymbol(p, symbol, 4);
  // CHECK: call_site, 0x10, [[#@LINE+1]], {{.*}}"cudaMemset"
  sum += cudaMemset(p, 0, 4);
  // CHECK: call_site, 0x10, [[#@LINE+1]], {{.*}}"cudaEventElapsedTime"
  sum += cudaEventElapsedTime(time, event, event);
  return sum + cudaMemsetAsync(p, 0, 4) + cudaFreeAsync(p, nullptr) + cudaEventRecord(event);
}

cudaError_t last_error() {
  // CHECK: call_site, 0x14, [[#@LINE+1]], {{.*}}"cudaGetLastError"
  cudaGetLastError();
  // CHECK: call_site, 0x14, [[#@LINE+1]], {{.*}}"cudaPeekAtLastError"
  (void)cudaPeekAtLastError();
  // CHECK: call_site, 0x10, [[#@LINE+2]], {{.*}}"cudaGetLastError"
  // TEXT: return culprit::detail::waited((culprit::detail::waiting(), ::cudaGetLastError()), 0x
  return::cudaGetLastError();
}

// TEXT: {{^}}using status = decltype(cudaGetLastError());
using status = decltype(cudaGetLastError());
// TEXT: {{^}}__global__ void on_device(int* out) { *out = cudaGetLastError(); }
__global__ void on_device(int* out) { *out = cudaGetLastError(); }

// CHECK: call_site, 0x10, [[#@LINE+1]],
__host__ __device__ status on_both_sides() { return cudaPeekAtLastError(); }
__global__ void calls_both_sides(int* out) { *out = on_both_sides(); }

// CHECK: call_site, 0x10, [[#@LINE+1]],
bool is_fine(status code = cudaGetLastError()) { return code == cudaSuccess; }
bool takes_default() { return is_fine() && is_fine(); }

// CHECK: call_site, 0x10, [[#@LINE+1]],
struct snapshot { status code = cudaPeekAtLastError(); } at_start;

#define REPORT(call) do { const decltype(call) code = call; if (code) std::puts(#call); } while (0)
void in_macros() {
  // CHECK: call_site, 0x10, [[#@LINE+1]],
  REPORT(cudaGetLastError());
  // CHECK: call_site, 0x10, [[#@LINE+1]],
  assert(cudaPeekAtLastError() == cudaSuccess);
}

// The strings that the macros make are those of the original.
// RUN: %culprit --strict nvcc -c -rdc=true %s -o %t.o
// RUN: grep -a -c 'cudaPeekAtLastError() == cudaSuccess' %t.o
// RUN: not grep -a 'waiting(), cuda' %t.o
