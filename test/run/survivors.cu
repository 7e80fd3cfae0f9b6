// The threads that did not fail leave too, before they use what the failed thread never gave them.
// RUN: %scenarios %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent:hang_timeout=0 %t
// RUN: %with_bounds %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent:hang_timeout=0 %t
#include "scenario.h"

#include <algorithm>
#include <cassert>

enum meeting { barrier, voting_barrier, warp_barrier, shuffle };

/// The first thread of each block names the row that all write. The threads from `threads` on return at once.
template <meeting Way> __global__ void write_row(int* out, const int* rows, int threads) {
  __shared__ int shared_row;
  if (threadIdx.x >= threads) return;
  int row = 0;
  if (threadIdx.x == 0) {
    assert(rows[blockIdx.x] >= 0);
    shared_row = row = rows[blockIdx.x];
  }
  if (Way == barrier) __syncthreads();
  if (Way == voting_barrier) __syncthreads_or(0);
  if (Way == warp_barrier) __syncwarp();
  row = Way == shuffle ? __shfl_sync(~0u, row, 0) : shared_row;
  out[row * 128 + threadIdx.x] = 1;
}

template <meeting Way> void check_rows(int block) {
  int *out = managed<int>(4 * 128), *rows = managed<int>(2);
  const auto written = [&] { return std::count(out, out + 4 * 128, 1); };
  for (const int threads : {block, block - 3}) {
    for (const int row : {2, -1, 3}) {
      std::fill_n(out, 4 * 128, 0);
      *rows = row;
      if (row < 0) {
        const auto report = RAISED(assertion_error, write_row<Way><<<1, block>>>(out, rows, threads));
        EXPECT(report.context_alive && *report.failed_threads == 1);
      } else {
        write_row<Way><<<1, block>>>(out, rows, threads);
      }
      EXPECT_EQ(written(), row < 0 ? 0 : threads);
    }
  }
}

SCENARIO(at_a_barrier) { check_rows<barrier>(128), check_rows<barrier>(45); }
SCENARIO(at_a_barrier_that_votes) { check_rows<voting_barrier>(128); }
SCENARIO(at_a_warps_barrier) { check_rows<warp_barrier>(32); }
SCENARIO(at_a_shuffle) { check_rows<shuffle>(32), check_rows<shuffle>(20); }

SCENARIO(a_block_in_which_none_failed_runs_on) {
  int *out = managed<int>(4 * 128), *rows = managed<int>(2);
  rows[0] = -1, rows[1] = 2;
  RAISED(assertion_error, write_row<barrier><<<2, 128>>>(out, rows, 128));
  EXPECT_EQ(std::count(out, out + 4 * 128, 1), 128);
}

/// The even lanes give and the odd ones take. The two halves meet from different branches, as they may from sm_70 on.
__global__ void in_two_branches(unsigned* out, int failing) {
  __shared__ int rows[32];
  const int lane = threadIdx.x;
  if (lane % 2) {
    __syncwarp();
    out[rows[lane - 1] + __shfl_sync(~0u, 0, 0)] = 1;
  } else {
    assert(lane != failing);
    rows[lane] = lane;
    __syncwarp();
    out[lane] = __shfl_sync(~0u, 1, 0);
  }
  const unsigned votes = __ballot_sync(~0u, lane < 8);
  __syncthreads();
  out[32 + lane] = votes;
}

SCENARIO(lanes_may_meet_from_different_branches) {
  unsigned* out = managed<unsigned>(64);
  EXPECT(RAISED(assertion_error, in_two_branches<<<1, 32>>>(out, 0)).context_alive);
  for (int lane = 1; lane < 32; lane += 2) EXPECT_EQ(out[lane], 0);
  in_two_branches<<<1, 32>>>(out, -1);
  EXPECT_EQ(std::count(out, out + 32, 1), 32);
  EXPECT_EQ(std::count(out + 32, out + 64, 0xff), 32);
}

__global__ void among_the_voters(int* out, int row) {
  __shared__ int shared_row;
  assert(threadIdx.x != 0 || row >= 0);
  const unsigned lanes = __ballot_sync(~0u, threadIdx.x < 20);
  if (threadIdx.x >= 20) return;
  if (threadIdx.x == 0) shared_row = row;
  __syncwarp(lanes);
  out[shared_row * 32 + threadIdx.x] = 1;
}

SCENARIO(a_mask_that_was_voted_on_does_not_hide_the_failed_lane) {
  int* out = managed<int>(64);
  EXPECT(RAISED(assertion_error, among_the_voters<<<1, 32>>>(out, -1)).context_alive);
  EXPECT_EQ(std::count(out, out + 64, 1), 0);
  among_the_voters<<<1, 32>>>(out, 1);
  EXPECT_EQ(std::count(out + 32, out + 64, 1), 20);
}

__global__ void block_queue(int* next) {
  __shared__ int job;
  do {
    __syncthreads();
    if (threadIdx.x == 0) job = atomicAdd(next, 1);
    __syncthreads();
    assert(job != 5 || threadIdx.x != 0);
  } while (job < 100);
}

__global__ void until_all_are_done() {
  assert(threadIdx.x != 5);
  for (int left = threadIdx.x % 5; __ballot_sync(~0u, left == 0) != ~0u;) left -= left > 0;
}

SCENARIO(loops_that_need_the_failed_thread_end) {
  EXPECT(RAISED(assertion_error, block_queue<<<2, 64>>>(on_device<int>())).context_alive);
  EXPECT(RAISED(assertion_error, until_all_are_done<<<2, 64>>>()).context_alive);
}

__global__ void fails_twice(int value) {
  assert(threadIdx.x != 0);
  assert(__shfl_sync(~0u, value, 0) == 7 && threadIdx.x == 99);
}

SCENARIO(a_survivor_does_not_take_the_blame) {
  const auto report = RAISED(assertion_error, fails_twice<<<1, 32>>>(7));
  EXPECT_AT(report, "threadIdx.x != 0");
  EXPECT_EQ(report.failed_threads, 1);
}
