// Where the next statement reads the last error, a refusal is reported and left for it.
// RUN: %scenarios %s %S/Inputs/host_file.cpp -o %t
// RUN: %t
#include "scenario.h"

// In host_file.cpp.
void note_last_error(cudaError_t* seen);

__global__ void plain() {}
__global__ void fails() { __trap(); }

static cudaError_t seen = cudaSuccess;

void expect_left_to_program(int line = __builtin_LINE()) {
  if (seen == cudaSuccess) give_up(line, "the program saw no error");
  expect_equal(culprit::last_report().type, "invalid_block_size", line);
}

#define READ_ERROR()                                                                                                   \
  do {                                                                                                                 \
    seen = cudaGetLastError();                                                                                         \
  } while (0)
void read_error() { READ_ERROR(); }
void read_error_indirectly() { read_error(); }

SCENARIO(directly) {
  plain<<<1, 2000>>>();
  seen = cudaPeekAtLastError();
  expect_left_to_program();
}

SCENARIO(in_a_condition) {
  plain<<<1, 2000>>>();
  if ((seen = cudaGetLastError()) == cudaSuccess) std::puts("fine");
  expect_left_to_program();
}

SCENARIO(through_a_macro) {
  plain<<<1, 2000>>>();
  READ_ERROR();
  expect_left_to_program();
}

SCENARIO(through_functions) {
  plain<<<1, 2000>>>();
  read_error_indirectly();
  expect_left_to_program();
}

SCENARIO(out_of_blocks_and_ifs) {
  if (seen == cudaSuccess) {
    {
      plain<<<1, 2000>>>();
    }
  } else {
    plain<<<1, 1>>>();
  }
  read_error();
  expect_left_to_program();
}

SCENARIO(out_of_a_switch) {
  switch (seen) {
  case cudaSuccess: plain<<<1, 2000>>>(); break;
  default: plain<<<1, 1>>>();
  }
  read_error();
  expect_left_to_program();
}

#define LAUNCH(kernel, threads)                                                                                        \
  do {                                                                                                                 \
    kernel<<<1, threads>>>();                                                                                          \
  } while (0)

SCENARIO(out_of_a_launching_macro) {
  LAUNCH(plain, 2000);
  read_error();
  expect_left_to_program();
}

#define LAUNCH_AND_NOTE(kernel, threads)                                                                               \
  kernel<<<1, threads>>>();                                                                                            \
  note_last_error(&seen)

SCENARIO(a_launching_macro_that_calls_an_unseen_function) {
  LAUNCH_AND_NOTE(plain, 2000);
  expect_left_to_program();
}

SCENARIO(after_a_discarded_call) {
  cudaSetDevice(99);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_EQ(culprit::last_report().type, "device_not_found");
}

void reads_too_late() {
  plain<<<1, 2000>>>();
  std::puts("something else");
  read_error();
}

void reads_in_the_other_branch(bool launches) {
  if (launches)
    plain<<<1, 2000>>>();
  else
    read_error();
}

void calls_an_unseen_function() {
  plain<<<1, 2000>>>();
  note_last_error(&seen);
}

SCENARIO(what_is_not_handling) {
  RAISED(invalid_block_size, reads_too_late());
  RAISED(invalid_block_size, reads_in_the_other_branch(true));
  RAISED(invalid_block_size, calls_an_unseen_function());
}

SCENARIO(a_kernels_failure_is_still_thrown_and_an_older_error_kept) {
  (void)cudaSetDevice(99);
  RAISED(trap_error, fails<<<1, 1>>>(); read_error());
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
}
