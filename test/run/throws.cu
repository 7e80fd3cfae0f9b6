// `throw` in device code arrives on the host as the same type and value.
// RUN: %scenarios %s -o %t
// RUN: %t
#include "scenario.h"

namespace solver {
struct problem {
  int code;
};
struct diverged : problem {
  double residual;
};
template <int Size> struct blob {
  unsigned char bytes[Size];
};
enum class status { fine, singular };
} // namespace solver

namespace {
struct alignas(32) private_to_unit {
  float lanes[8];
};
} // namespace

template <class T> __device__ void pass_on(T value) { throw value; }
template <class T> __global__ void throws(T value) { pass_on(value); }

SCENARIO(scalars) {
  EXPECT_EQ(THROWN(int, throws<<<1, 1>>>(-7)), -7);
  EXPECT_EQ(THROWN(unsigned long, throws<<<1, 1>>>(1UL << 40)), 1LL << 40);
  EXPECT(THROWN(double, throws<<<1, 1>>>(0.25)) == 0.25);
  EXPECT(THROWN(solver::status, throws<<<1, 1>>>(solver::status::singular)) == solver::status::singular);
}

SCENARIO(the_largest_value) {
  solver::blob<256> sent;
  for (int i = 0; i < 256; ++i) sent.bytes[i] = static_cast<unsigned char>(255 - i);
  const auto caught = THROWN(solver::blob<256>, throws<<<3, 33>>>(sent));
  EXPECT(std::memcmp(&sent, &caught, 256) == 0);
}

__global__ void throws_private() { throw private_to_unit{{1, 2, 3, 4, 5, 6, 7, 8}}; }

SCENARIO(an_aligned_type_without_linkage) { EXPECT(THROWN(private_to_unit, throws_private<<<1, 1>>>()).lanes[7] == 8); }

__global__ void diverges() {
  solver::diverged error;
  error.code = blockIdx.x * 100 + threadIdx.x;
  error.residual = 1.5;
  if (threadIdx.x > 4) throw error;
}

SCENARIO(the_value_is_that_of_the_reported_thread_and_a_base_class_catches_it) {
  const int code = THROWN(solver::problem, diverges<<<4, 64>>>()).code;
  const culprit::failure_report report = culprit::last_report();
  EXPECT_EQ(code, report.block->x * 100 + report.thread->x);
  EXPECT_EQ(report.type, "throw");
  EXPECT_EQ(report.failed_threads, 4 * 59);
  EXPECT_AT(report, "throw error;");
  EXPECT_HAS(report.message, "solver::diverged");
  EXPECT(report.context_alive);
}

__global__ void standard(int which) {
  if (which == 0) throw std::out_of_range("row \"7\" is 100% out");
  if (which == 1)
    throw std::runtime_error{"two "
                             "pieces"};
  if (which == 2) throw std::bad_alloc();
  if (which == 3) throw "bare text";
}

SCENARIO(standard_exceptions) {
  EXPECT_EQ(THROWN(std::out_of_range, standard<<<1, 1>>>(0)).what(), "row \"7\" is 100% out");
  EXPECT_EQ(THROWN(std::runtime_error, standard<<<1, 1>>>(1)).what(), "two pieces");
  THROWN(std::bad_alloc, standard<<<1, 1>>>(2));
  EXPECT_AT(culprit::last_report(), "which == 2");
  EXPECT_EQ(THROWN(const char*, standard<<<1, 1>>>(3)), "bare text");
}

__host__ __device__ int checked_root(int n) { return n >= 0 ? n / 2 : throw std::domain_error("negative"); }
__global__ void root(int* n) { *n = checked_root(*n); }

SCENARIO(both_sides_of_a_conditional_expression) {
  int* n = managed<int>();
  EXPECT_EQ(THROWN(std::domain_error, checked_root(-1)).what(), "negative");
  EXPECT(!culprit::last_report());
  *n = 8;
  root<<<1, 1>>>(n);
  cudaDeviceSynchronize();
  EXPECT_EQ(*n, 4);
  *n = -1;
  EXPECT_EQ(THROWN(std::domain_error, root<<<1, 1>>>(n)).what(), "negative");
}

#define GIVE_UP(...)                                                                                                   \
  throw solver::problem { __VA_ARGS__ }
__global__ void counts(int* calls) { GIVE_UP(++*calls); }

SCENARIO(the_operand_is_evaluated_once) {
  int* calls = managed<int>();
  EXPECT_EQ(THROWN(solver::problem, counts<<<1, 1>>>(calls)).code, 1);
  EXPECT_EQ(*calls, 1);
  EXPECT_AT(culprit::last_report(), "void counts");
}

SCENARIO(a_deferred_check_throws_it_too) {
  culprit::configure("check=deferred");
  int caught = 0;
  try {
    throws<<<1, 1>>>(1);
    cudaDeviceSynchronize();
  } catch (int value) {
    caught = value;
  }
  EXPECT_EQ(caught, 1);
}

SCENARIO(on_error_return_gives_a_code) {
  culprit::configure("on_error=return");
  throws<<<1, 1>>>(1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}
