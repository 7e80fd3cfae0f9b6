// The accesses of a counted loop are tested once, before it. That finds what checking each would have found, and no more.
// RUN: %with_bounds %s -o %t
// RUN: %t
// RUN: rm -rf %t.out && %culprit --bounds rewrite -o %t.out %s -I%S/Inputs
// RUN: grep -rh "// once$" %t.out | not grep CULPRIT_
// RUN: grep -rh "// each$" %t.out | not grep -v CULPRIT_
#include "bounds_finding.h"

#include <cassert>

__global__ void copy(int* to, const int* from, int first, int count) {
  for (int i = first; i < count; ++i) {
    const int value = from[i]; // once
    to[i] = value;             // once
  }
}

SCENARIO(the_first_access_to_fail_is_reported) {
  int *small = on_device<int>(100), *large = on_device<int>(128);
  copy<<<1, 1>>>(small, large, 0, 100);
  copy<<<1, 1>>>(small, nullptr, 500, 500);
  EXPECT_EQ(FINDING(copy<<<1, 1>>>(small, large, 0, 1000)), "100 of 100");
  EXPECT_EQ(culprit::last_report().expression, "to[i]");
  EXPECT_EQ(FINDING(copy<<<1, 1>>>(large, small, 0, 1000)), "100 of 100");
  EXPECT_EQ(culprit::last_report().expression, "from[i]");
  EXPECT_EQ(FINDING(copy<<<1, 1>>>(small, small, -3, 5)), "-3 of 100");
  EXPECT_EQ(culprit::last_report().expression, "from[i]");
}

template <int Step> __global__ void tiles(int* p, int rows, int columns, int stride, int start) {
  for (int y = 0; y < rows; ++y)
    for (unsigned x = 0; x <= unsigned(columns); x += Step) {
      p[start + y * stride - x] = 1; // once
    }
}

SCENARIO(nested_loops_agree_with_the_host) {
  int* p = on_device<int>(60);
  unsigned random = 1;
  const auto below = [&](int limit) { return int((random = random * 1664525 + 1013904223) / 256 % limit); };
  for (int round = 0; round < 300; ++round) {
    const int rows = below(5), columns = below(20), stride = below(30) - 15, start = below(80);
    std::string expected;
    for (int y = 0; y < rows && expected.empty(); ++y)
      for (int x = 0; x <= columns && expected.empty(); x += 3)
        if (const unsigned index = start + y * stride - x; index >= 60) expected = text_of(index) + " of 60";
    if (expected.empty())
      tiles<3><<<1, 1>>>(p, rows, columns, stride, start);
    else
      EXPECT_EQ(FINDING(tiles<3><<<1, 1>>>(p, rows, columns, stride, start)), expected);
  }
}

__global__ void strided(char* p, unsigned stride) {
  for (unsigned i = 0; i < 3; ++i) {
    p[i * stride] = 1; // once
  }
}

SCENARIO(an_index_that_wraps_round_to_a_good_one) {
  EXPECT_EQ(FINDING(strided<<<1, 1>>>(on_device<char>(8), 1U << 31)), "2147483648 of 8");
}

__global__ void guarded(int* p, int count, int limit) {
  for (int i = 0; i < count; ++i) {
    if (i < limit) p[i] = 1; // each
  }
  for (int i = 0; i < count; ++i) {
    p[0] = i < limit && p[i]; // each
  }
  for (int i = 0; i < count; ++i) {
    if (i == limit) break;
    p[i] = 1; // each
  }
  for (int i = 0; i < count; ++i) {
    p[i] = 1; // each
    if (i == limit - 1) i = count;
  }
  int shrinking = count;
  for (int i = 0; i < shrinking; ++i) {
    shrinking = limit;
    p[i] = 1; // each
  }
  int aliased = count, *alias = &aliased;
  for (int i = 0; i < aliased; ++i) {
    *alias = limit;
    p[i] = 1; // each
  }
  int* moving = p;
  for (int i = 0; i < count; ++i) {
    moving[i] = 1; // each
    --moving;
  }
  for (int i = -2; i <= 2; ++i) {
    p[4 - i * i] = 1; // each
  }
  for (int i = 0; i < count; ++i) {
#if __CUDA_ARCH__ == 10
    p[i] = 1;
#endif
    p[i % limit] = 1; // each
  }
}

SCENARIO(loops_that_stay_in_range_by_other_means) { guarded<<<1, 1>>>(on_device<int>(10), 100, 10); }

__global__ void asserted(int* p, int count) {
  for (int i = 0; i < count; ++i) {
    assert(i < 10);
    p[i] = 1; // each
  }
}

SCENARIO(an_assert_in_the_loop_comes_first) { RAISED(assertion_error, asserted<<<1, 1>>>(on_device<int>(10), 11)); }
