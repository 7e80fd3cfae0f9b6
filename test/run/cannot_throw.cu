// Where an exception would end the program or cross C, the failure is printed and stays pending.
// RUN: %scenarios -Xcompiler -fopenmp %s %S/Inputs/host_file.cpp -o %t
// RUN: %t
// RUN: not %t never_collected 2>&1 | %check
#include "scenario.h"

#include <cassert>
#include <memory>

// In host_file.cpp.
cudaError_t wait_in_host_file();

__global__ void fails(int n) { assert(n < 0); }

void expect_pending_once(int line = __builtin_LINE()) {
  thrown_by<culprit::assertion_error>([] { culprit::check(); }, line);
  culprit::check();
}

void quiet() noexcept { fails<<<1, 1>>>(1); }
SCENARIO(noexcept_function) { quiet(), expect_pending_once(); }

// CHECK: assertion failed: n < 0
// CHECK: n = 1
NAMED_SCENARIO(never_collected) { quiet(); }

void inner() { fails<<<1, 1>>>(1); }
void middle() { inner(); }
extern "C" void c_entry() { middle(); }
SCENARIO(what_a_c_function_calls) { c_entry(), expect_pending_once(); }

extern "C" int c_entry_with_status() {
  fails<<<1, 1>>>(1);
  return cudaDeviceSynchronize();
}

SCENARIO(a_code_that_is_read_counts_as_delivered) {
  EXPECT_EQ(c_entry_with_status(), cudaErrorAssert);
  culprit::check();
}

struct flushes {
  ~flushes() {
    fails<<<1, 1>>>(1);
    cudaDeviceSynchronize();
    cudaSetDevice(99);
  }
};

SCENARIO(destructor) {
  {
    flushes guard;
  }
  expect_pending_once();
}

struct device_deleter {
  void operator()(int* memory) const {
    fails<<<1, 1>>>(1);
    cudaFree(memory);
  }
};

SCENARIO(unique_ptr_deleter) {
  {
    std::unique_ptr<int, device_deleter> owner(on_device<int>());
  }
  expect_pending_once();
}

SCENARIO(shared_ptr_deleter) {
  {
    std::shared_ptr<int> owner(on_device<int>(), [](int* memory) {
      fails<<<1, 1>>>(1);
      cudaFree(memory);
    });
  }
  expect_pending_once();
}

void release(int* memory) {
  fails<<<1, 1>>>(1);
  cudaFree(memory);
}

SCENARIO(deleter_that_is_a_function_pointer) {
  {
    std::unique_ptr<int, void (*)(int*)> owner(on_device<int>(), release);
  }
  expect_pending_once();
}

void in_region() { fails<<<1, 1>>>(1); }

SCENARIO(openmp_region) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; ++i)
    if (i == 0) in_region();
  expect_pending_once();
}

struct may_throw_on_exit {
  ~may_throw_on_exit() noexcept(false) { fails<<<1, 1>>>(1); }
};

SCENARIO(while_unwinding) {
  EXPECT_EQ(THROWN(int, may_throw_on_exit guard; throw 5), 5);
  expect_pending_once();
}

SCENARIO(host_file) {
  quiet();
  EXPECT_EQ(wait_in_host_file(), cudaErrorAssert);
  EXPECT_EQ(wait_in_host_file(), cudaSuccess);
  culprit::check();
}

void refused() noexcept { fails<<<1, 2000>>>(-1); }

SCENARIO(a_refusal_stays_the_last_error) {
  refused();
  EXPECT_EQ(culprit::last_report().type, "invalid_block_size");
  EXPECT(cudaGetLastError() != cudaSuccess);
}

template <bool Quiet> void conditionally() noexcept(Quiet) { fails<<<1, 1>>>(1); }
SCENARIO(conditional_noexcept) { conditionally<true>(), expect_pending_once(); }
