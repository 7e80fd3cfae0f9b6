// --bounds finds an access outside its array or allocation, and the access does not happen.
// RUN: %with_bounds %s -o %t
// RUN: %t
#include "bounds_finding.h"

#include <climits>

__constant__ int constants[5];
__device__ int globals[6];
struct particle {
  float position[3];
  int id;
};

__global__ void arrays(int which, int i, int* out) {
  int local[4] = {};
  __shared__ int tile[7][9];
  particle one{};
  if (which == 0) local[i] = 1;
  if (which == 1) *out = constants[i];
  if (which == 2) globals[i]++;
  if (which == 3) tile[i][0] = 1;
  if (which == 4) tile[0][i] = 1;
  if (which == 5) one.position[i] = 1;
  *out += local[0] + tile[0][0] + one.id;
}

SCENARIO(arrays_of_known_extent) {
  int* out = on_device<int>();
  const int extents[] = {4, 5, 6, 7, 9, 3};
  for (int which = 0; which < 6; ++which) {
    const std::string extent = text_of(extents[which]);
    arrays<<<1, 1>>>(which, extents[which] - 1, out);
    EXPECT_EQ(FINDING(arrays<<<1, 1>>>(which, extents[which], out)), extent + " of " + extent);
    EXPECT_EQ(FINDING(arrays<<<1, 1>>>(which, -1, out)), "-1 of " + extent);
    EXPECT_AT(culprit::last_report(), "which == " + text_of(which));
  }
}

__global__ void dynamic_shared(int i) {
  extern __shared__ double cells[];
  cells[i] = 1;
}

SCENARIO(dynamic_shared_memory) {
  dynamic_shared<<<1, 1, 80>>>(9);
  EXPECT_EQ(FINDING(dynamic_shared<<<1, 1, 80>>>(10)), "10 of 10");
}

struct view {
  int* data;
  __device__ int& operator[](long i) const { return data[i]; }
};
template <class T> __device__ T load(const T* __restrict__ from, long i) { return from[i]; }

__global__ void pointers(int which, int* p, long i) {
  if (which == 0) p[i] = 1;
  if (which == 1) *(p + i) = 1;
  if (which == 2) atomicAdd(&p[i], 1);
  if (which == 3) view{p}[i] = 1;
  if (which == 4) p[0] = load(p, i);
  if (which == 5) p[0] = __ldg(&p[i]);
  if (which == 6) atomicMax(p + i, 1);
}

SCENARIO(each_form_of_access) {
  int* p = on_device<int>(10);
  for (int which = 0; which < 7; ++which) {
    pointers<<<1, 1>>>(which, p, 9);
    EXPECT_EQ(FINDING(pointers<<<1, 1>>>(which, p, 11)), "11 of 10");
    EXPECT_EQ(FINDING(pointers<<<1, 1>>>(which, p, -1)), "-1 of 10");
    EXPECT_EQ(FINDING(pointers<<<1, 1>>>(which, p, 1L << 62)), text_of(1L << 62) + " of 10");
  }
}

SCENARIO(one_past_the_end_through_a_reference) {
  EXPECT_EQ(FINDING(pointers<<<1, 1>>>(3, on_device<int>(10), 10)), "10 of 10");
}

SCENARIO(an_overrun_into_a_neighbour_does_not_happen) {
  int *a = managed<int>(10), *b = managed<int>(10);
  FINDING(pointers<<<1, 1>>>(0, a, b - a));
  EXPECT_EQ(*b, 0);
}

__global__ void member(particle* all, int i) { all[i].id = 1; }
SCENARIO(a_member_of_an_element) { EXPECT_EQ(FINDING(member<<<1, 1>>>(on_device<particle>(3), 3)), "3 of 3"); }

SCENARIO(a_member_of_an_element_that_is_cut_short) {
  auto* all = reinterpret_cast<particle*>(on_device<char>(3 * sizeof(particle) - 1));
  member<<<1, 1>>>(all, 1);
  EXPECT_EQ(FINDING(member<<<1, 1>>>(all, 2)), "2 of 2");
}

__device__ void exchange(int& a, int& b) {
  const int held = a;
  a = b, b = held;
}
__global__ void through_reference(bool swaps, int* p, int i) {
  if (swaps) return exchange(p[0], p[i]);
  int& element = p[i];
  element = 1;
}

SCENARIO(a_reference_to_the_end_that_is_used) {
  for (const bool swaps : {false, true}) EXPECT_EQ(FINDING(through_reference<<<1, 1>>>(swaps, on_device<int>(10), 10)), "10 of 10");
}

__global__ void first_of_two(int* p, int*, int i) { p[i] = 1; }

SCENARIO(an_argument_that_starts_where_the_padding_of_another_ends) {
  int *a = on_device<int>(64), *b = on_device<int>(64);
  EXPECT_EQ(FINDING(first_of_two<<<1, 1>>>(a, b, 64)), "64 of 64");
}

SCENARIO(each_kind_of_allocation) {
  int *pinned, *pooled, *pitched;
  size_t pitch = 0;
  cudaHostAlloc(&pinned, 40, cudaHostAllocMapped);
  cudaMallocAsync(&pooled, 40, nullptr);
  cudaMallocPitch(&pitched, &pitch, 40, 3);
  EXPECT_EQ(FINDING(pointers<<<1, 1>>>(0, pinned, 10)), "10 of 10");
  EXPECT_EQ(FINDING(pointers<<<1, 1>>>(0, pooled, 10)), "10 of 10");
  pointers<<<1, 1>>>(0, pitched, pitch * 3 / 4 - 1);
  FINDING(pointers<<<1, 1>>>(0, pitched, pitch * 3 / 4));
  EXPECT_EQ(FINDING(pointers<<<1, 1>>>(0, on_device<int>(3000000), 3000000)), "3000000 of 3000000");
}

SCENARIO(freed_memory_says_where_it_was_made_and_freed) {
  int* p = nullptr;
  const int first_line = __LINE__;
  cudaMalloc(&p, 40);
  cudaFree(p);
  const auto report = RAISED(bounds_error, pointers<<<1, 1>>>(0, p, 2));
  EXPECT_EQ(report.expression, "p[i]");
  EXPECT_HAS(report.message, "40 bytes, made at " __FILE__ ":" + text_of(first_line + 1));
  EXPECT_HAS(report.message, "freed at " __FILE__ ":" + text_of(first_line + 2));
}

struct triple {
  int values[3];
  const int* rest;
  __host__ __device__ constexpr int operator[](int i) const { return i < 4 ? values[i] : rest[i]; }
};
__global__ void through_constexpr(int i, int* p) {
  static_assert(triple{{4, 5, 6}, nullptr}[2] == 6, "it is still a constant expression");
  *p = triple{{4, 5, 6}, p}[i];
}

SCENARIO(in_a_constexpr_function) {
  int* p = on_device<int>(8);
  for (const int i : {2, 7}) through_constexpr<<<1, 1>>>(i, p);
  EXPECT_EQ(FINDING(through_constexpr<<<1, 1>>>(3, p)), "3 of 3");
  EXPECT_EQ(FINDING(through_constexpr<<<1, 1>>>(8, p)), "8 of 8");
}

template <class Index> __global__ void poke(int* p, Index i) { p[i] = 1; }

SCENARIO(the_limits_of_a_narrow_index) {
  int* p = on_device<int>(10);
  for (const int i : {-4, 5}) poke<<<1, 1>>>(p + 4, i);
  poke<<<1, 1>>>(p + 10, short(-1));
  for (const int i : {-5, 6, INT_MIN, INT_MAX})
    EXPECT_EQ(FINDING(poke<<<1, 1>>>(p + 4, i)), text_of(i + 4ll) + " of 10");
  EXPECT_EQ(FINDING(poke<<<1, 1>>>(p + 4, UINT_MAX)), text_of(UINT_MAX + 4ll) + " of 10");
  FINDING(poke<<<1, 1>>>(reinterpret_cast<int*>(on_device<char>(3)), 0));
}

SCENARIO(the_table_follows_allocations_that_come_and_go_between_launches) {
  std::vector<std::pair<int*, int>> live;
  unsigned random = 1;
  const auto below = [&](size_t limit) { return (random = random * 1664525 + 1013904223) / 256 % limit; };
  for (int round = 0; round < 150; ++round) {
    for (int made = 0; made < 6; ++made) {
      live.emplace_back(nullptr, 1 + below(made == 0 ? 200000 : 300));
      cudaMalloc(&live.back().first, live.back().second * sizeof(int));
    }
    for (int freed = 0; freed < 4; ++freed) {
      std::swap(live[below(live.size())], live.back());
      cudaFree(live.back().first);
      live.pop_back();
    }
    for (const auto& block : {live.back(), live[below(live.size())]}) {
      // From its last element, which may be in another granule or page than its first.
      int* const last = block.first + block.second - 1;
      poke<<<1, 1>>>(last, 1 - block.second);
      EXPECT_EQ(FINDING(poke<<<1, 1>>>(last, 1)), text_of(block.second) + " of " + text_of(block.second));
    }
  }
}
