// A failed assert: the report, the status array, and what the other threads go on to do.
// RUN: %scenarios --extended-lambda %s -o %t
// RUN: %t
// RUN: %t text 2> %t.err | %check --strict-whitespace --match-full-lines
// RUN: %expect STDERR --implicit-check-not thread < %t.err
#include "scenario.h"

#include <cassert>

__global__ void below(const int* data, int limit) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  assert(data[i] < limit);
}

NAMED_SCENARIO(text) {
  int* data = managed<int>(96);
  data[37] = 12;
  //      CHECK:{{.*}}asserts.cu:[[#@LINE-6]]: assertion failed: data[i] < limit
  // CHECK-NEXT:{{ +}}[[#@LINE-7]] | assert(data[i] < limit);
  // CHECK-NEXT:      | ^
  // CHECK-NEXT:    data[i] = 12
  // CHECK-NEXT:    limit   = 10
  // CHECK-NEXT:  in kernel below, block (1,0,0), thread (5,0,0)
  // CHECK-NEXT:  launched at {{.*}}asserts.cu:[[#@LINE+3]] as <<<(3,1,1), (32,1,1)>>> on device 0
  //      CHECK:  1 thread failed in 1 of 3 blocks; the GPU is still usable
  // STDERR: asserts.cu:[[#@LINE-14]]: assertion failed: data[i] < limit
  std::puts(THROWN(culprit::assertion_error, below<<<3, 32>>>(data, 10)).what());
}

SCENARIO(the_gpu_survives_many_failures) {
  int* data = managed<int>(32);
  for (int round = 1; round <= 2500; ++round) {
    data[round % 32] = round;
    const auto report = RAISED(assertion_error, below<<<1, 32>>>(data, 1));
    EXPECT_EQ(report.values, "data[i]=" + text_of(round) + ", limit=1");
    EXPECT(report.context_alive && report.counts_exact && *report.failed_threads == 1);
    data[round % 32] = 0;
  }
  below<<<1, 32>>>(data, 1);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

__global__ void one_thread(uint3 block, uint3 thread) {
  assert(blockIdx.x != block.x || blockIdx.y != block.y || blockIdx.z != block.z || threadIdx.x != thread.x ||
         threadIdx.y != thread.y || threadIdx.z != thread.z);
}

SCENARIO(three_dimensions) {
  const auto error =
      THROWN(culprit::assertion_error, one_thread<<<dim3(2, 3, 4), dim3(5, 6, 7)>>>({1, 2, 3}, {4, 3, 6}));
  const culprit::failure_report& report = error.report();
  EXPECT_EQ(report.block, "1,2,3");
  EXPECT_EQ(report.thread, "4,3,6");
  EXPECT_EQ(report.launch->grid, "2,3,4");
  EXPECT_EQ(report.launch->block, "5,6,7");
  EXPECT_AT(report, "assert(blockIdx.x != block.x");
  EXPECT_AT(*report.launch, "one_thread<<<");
  EXPECT_EQ(error.kernel(), "one_thread");
  EXPECT_EQ(error.file(), __FILE__);
  EXPECT_EQ(error.line(), report.line);
  EXPECT_EQ(error.code(), cudaErrorAssert);
  EXPECT_EQ(error.blocks().at(0).block, "1,2,3");
}

__global__ void two_sites() {
  if (blockIdx.x == 6) assert(threadIdx.x >= 40);
  if (blockIdx.x == 2) assert(threadIdx.x % 2 == 0);
}

SCENARIO(each_block_has_its_own_site) {
  const auto report = RAISED(assertion_error, two_sites<<<8, 64>>>());
  EXPECT_EQ(report.failed_blocks, 2);
  EXPECT_EQ(report.failed_threads, 72);
  EXPECT_EQ(report.blocks.at(0).block, "2,0,0");
  EXPECT_EQ(report.blocks.at(0).threads, 32);
  EXPECT_AT(report.blocks.at(0), "% 2 == 0");
  EXPECT_EQ(report.blocks.at(1).threads, 40);
  EXPECT_AT(report.blocks.at(1), ">= 40");
  EXPECT_AT(report, report.block->x == 2 ? "% 2 == 0" : ">= 40");
}

__global__ void all_fail(int zero) { assert(zero); }

SCENARIO(the_status_array_holds_65536_blocks) {
  for (int round = 0; round < 3; ++round) {
    const auto report = RAISED(assertion_error, all_fail<<<dim3(256, 256), 1>>>(0));
    EXPECT(report.counts_exact);
    EXPECT_EQ(report.blocks.size(), 65536);
    EXPECT_EQ(report.blocks.at(258).block, "2,1,0");
  }
}

SCENARIO(counts_are_exact_or_marked_as_lower_bounds) {
  const auto report = RAISED(assertion_error, all_fail<<<200000, 1>>>(0));
  EXPECT(*report.failed_blocks >= 65536 && report.counts_exact == (*report.failed_blocks == 200000));
  EXPECT(RAISED(assertion_error, all_fail<<<2, 3>>>(0)).counts_exact);
}

struct marks_on_exit {
  int* mark;
  __device__ ~marks_on_exit() { *mark = 1; }
};

__global__ void goes_on(int* done) {
  const marks_on_exit guard{done + threadIdx.x};
  assert(threadIdx.x != 3);
  __syncthreads();
  __shfl_xor_sync(~0U, 1, 1);
}

SCENARIO(the_others_pass_barriers_and_no_destructor_runs) {
  int* done = managed<int>(64);
  EXPECT(RAISED(assertion_error, goes_on<<<1, 64>>>(done)).context_alive);
  for (int i = 0; i < 64; ++i) EXPECT_EQ(done[i], i != 3);
}

namespace outer {
template <class T> struct stack {
  __device__ int descend(T depth) const {
    assert(depth != 2);
    return depth <= 0 ? 0 : descend(depth - 1) + descend(depth - 7);
  }
};
template <class T, int Depth> __global__ void walk(int* out) { *out = stack<T>().descend(Depth); }
} // namespace outer

SCENARIO(templates_members_and_recursion) {
  const auto report = RAISED(assertion_error, outer::walk<long, 5><<<1, 1>>>(on_device<int>()));
  EXPECT_EQ(report.kernel, "outer::walk<long, 5>");
  EXPECT_HAS(report.function, "descend");
  EXPECT(report.context_alive);
}

template <class Body> __global__ void apply(Body body) { body(threadIdx.x); }

void apply_lambda(unsigned bad) {
  apply<<<1, 8>>>([=] __device__(unsigned lane) { assert(lane != bad); });
}

SCENARIO(extended_lambda) { EXPECT_EQ(RAISED(assertion_error, apply_lambda(6)).values, "lane=6, bad=6"); }

__host__ __device__ constexpr int halved(int even) { return assert(even % 2 == 0), even / 2; }
static_assert(halved(8) == 4, "an assert may stand in a constant expression");
__global__ void halve(int* value) { *value = halved(*value); }

SCENARIO(constexpr_function) {
  int* value = managed<int>();
  *value = 6;
  halve<<<1, 1>>>(value);
  EXPECT_EQ(RAISED(assertion_error, halve<<<1, 1>>>(value)).values, "even % 2=1");
}

__global__ void quoted(char c) { assert(c != '"' && "100%s \\ sure"); }

SCENARIO(source_text_stays_text) {
  const auto report = RAISED(assertion_error, quoted<<<1, 1>>>('"'));
  EXPECT_EQ(report.expression, R"(c != '"' && "100%s \\ sure")");
  EXPECT_HAS(report.message, report.expression);
}

SCENARIO(launch_calls) {
  int zero = 0;
  void* arguments[] = {&zero};
  const auto report = RAISED(assertion_error, cudaLaunchKernel((void*)all_fail, 2, 3, arguments, 0, nullptr));
  EXPECT_AT(*report.launch, "cudaLaunchKernel(");
  EXPECT_EQ(report.failed_threads, 6);
  void (*const pointer)(int) = all_fail;
  EXPECT_EQ(RAISED(assertion_error, pointer<<<1, 1>>>(0)).kernel, "all_fail");
}
