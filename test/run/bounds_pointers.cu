// --bounds holds a pointer to the object that it was made from, and stops those that lead nowhere.
// RUN: %with_bounds %s -o %t
// RUN: %t
// RUN: %with_bounds -rdc=true %s -o %t.relocatable
// RUN: %t.relocatable
#include "bounds_finding.h"

__global__ void derived(int which, int* p, int* other, long far) {
  if (which == 0) {
    int* row = p + far;
    row[1] = 1; // row
  }
  if (which == 1) {
    int* cursor = p;
    for (long i = 0; i < far; i += far) cursor += far;
    *++cursor = 1; // stepped
  }
  if (which == 2) {
    int* chosen = nullptr;
    chosen = far < 0 ? other : &p[far];
    char* bytes = reinterpret_cast<char*>(chosen);
    reinterpret_cast<int*>(bytes)[1] = 1; // chosen
  }
  if (which == 3) *(p + far + 2 - 1) = 1;      // terms
  if (which == 4) *(1 + far + p) = 1;          // reversed
  if (which == 5) atomicAdd(p + far + 1, 1);   // atomic
  if (which == 6) (&p[far])[1] = 1;            // address
  if (which == 7) *(float*)&p[far + 1] = 1;    // cast
  if (which == 8) (float&)p[far + 1] = 1;      // reference
  if (which == 9) memset(p + far + 1, 1, 4);   // fill
}

SCENARIO(a_derived_pointer_does_not_reach_a_neighbour) {
  int *a = managed<int>(10), *b = managed<int>(10);
  const char* const lines[] = {"row", "stepped", "chosen", "terms", "reversed", "atomic", "address", "cast", "reference", "fill"};
  for (int which = 0; which < 10; ++which) {
    derived<<<1, 1>>>(which, a, b, 8);
    const long scale = which == 9 ? 4 : 1;
    EXPECT_EQ(FINDING(derived<<<1, 1>>>(which, a, b, b - a)), text_of((b - a + 1) * scale) + " of " + text_of(10 * scale));
    EXPECT_AT(culprit::last_report(), std::string("// ") + lines[which]);
    EXPECT_EQ(b[1], 0);
  }
}

struct image {
  int* pixels;
  int width;
  __device__ int at(int y, int x) const { return *(pixels + y * width + x); }
};
__global__ void from_member(image in, int y, int* out) {
  const int* row = in.pixels + y * in.width;
  *out = y < 0 ? in.at(-y, 0) : row[0];
}

SCENARIO(a_pointer_that_is_made_from_a_member) {
  const image in{on_device<int>(128), 128};
  int* out = on_device<int>(1024);
  EXPECT_EQ(FINDING(from_member<<<1, 1>>>(in, 3, out)), "384 of 128");
  EXPECT_EQ(FINDING(from_member<<<1, 1>>>(in, -3, out)), "384 of 128");
}

__device__ int table[6];
__global__ void from_array(int which, int i, int* out) {
  int local[4] = {};
  __shared__ int tile[2][4];
  extern __shared__ int arena[];
  int* p = which == 0 ? local : which == 1 ? &tile[0][0] : which == 2 ? table : arena;
  (p + 1)[i - 1] = 1;
  *out = local[0] + tile[0][0];
}

SCENARIO(a_pointer_that_is_made_from_an_array) {
  const int extents[] = {4, 8, 6, 5};
  int* out = on_device<int>();
  for (int which = 0; which < 4; ++which) {
    const std::string extent = text_of(extents[which]);
    from_array<<<1, 1, 20>>>(which, extents[which] - 1, out);
    EXPECT_EQ(FINDING(from_array<<<1, 1, 20>>>(which, extents[which], out)), extent + " of " + extent);
    EXPECT_EQ(FINDING(from_array<<<1, 1, 20>>>(which, -1, out)), "-1 of " + extent);
  }
}

__device__ __noinline__ void put(int* tile, int i) { tile[i] = 1; }
struct tile_view {
  int* cells;
  __device__ int& operator[](int i) const { return cells[i]; }
};
__global__ void shared_through_pointer(int which, int i, int* out) {
  __shared__ int first[8], second[12];
  extern __shared__ int arena[];
  if (which == 0) put(first, i);
  if (which == 1) put(second + 2, i - 2);
  if (which == 2) tile_view{second}[i] = 1;
  if (which == 3) put(arena, i);
  if (which == 4) put(first + 8, -1), put(second + 12, -1);
  *out = first[0] + second[0];
}

SCENARIO(a_shared_array_that_is_reached_through_a_pointer) {
  const int extents[] = {8, 12, 12, 5};
  int* out = on_device<int>();
  for (int which = 0; which < 4; ++which) {
    const std::string extent = text_of(extents[which]);
    shared_through_pointer<<<3, 40, 20>>>(which, extents[which] - 1, out);
    EXPECT_EQ(FINDING(shared_through_pointer<<<3, 40, 20>>>(which, extents[which], out)), extent + " of " + extent);
  }
  shared_through_pointer<<<1, 1, 20>>>(4, 0, out);
}

__global__ void store(int* p, long i) { p[i] = 1; }
__global__ void store_through(int** holder) { holder[0][3] = 1; }

SCENARIO(a_null_pointer) {
  for (const long i : {0L, 5L, 1L << 24}) EXPECT_HAS(MESSAGE(store<<<1, 1>>>(nullptr, i)), "null pointer: p[i]");
  EXPECT_HAS(MESSAGE(store_through<<<1, 1>>>(on_device<int*>())), "null pointer: holder[0][3] is at address 0xc");
}

SCENARIO(an_address_that_cannot_exist) {
  int** holder = managed<int*>();
  *holder = reinterpret_cast<int*>(0x3f8000003f800000);
  EXPECT_HAS(MESSAGE(store_through<<<1, 1>>>(holder)), "cannot exist: holder[0][3] is at 0x3f8000003f80000c");
}

SCENARIO(host_memory_until_it_is_pinned) {
  int reaches_pageable = 0;
  cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, 0);
  if (reaches_pageable) return;
  std::vector<int> numbers(4096);
  EXPECT_HAS(MESSAGE(store<<<1, 1>>>(numbers.data(), 7)), "access to host memory: p[i]");
  cudaHostRegister(numbers.data(), numbers.size() * sizeof(int), cudaHostRegisterMapped);
  store<<<1, 1>>>(numbers.data(), 7);
  EXPECT_EQ(numbers[7], 1);
}

SCENARIO(a_pointer_just_before_an_allocation_is_not_the_hosts) {
  int* p = managed<int>(1 << 20);
  store<<<1, 1>>>(p - 1, 1);
  EXPECT_EQ(*p, 1);
}

struct __attribute__((packed)) wire {
  char tag;
  int value;
};
__global__ void aligned(int which, char* bytes, float* out) {
  if (which == 0) *reinterpret_cast<float4*>(bytes) = float4();
  if (which == 1) *out = reinterpret_cast<double*>(bytes)[1];
  if (which == 2) reinterpret_cast<float2&>(bytes[8]) = float2();
  if (which == 3) atomicAdd(reinterpret_cast<unsigned long long*>(&bytes[8]), 1);
  if (which == 4) *out = reinterpret_cast<float4*>(bytes)->y;
  if (which == 5) *out = reinterpret_cast<wire*>(bytes + 1)->value;
}

SCENARIO(a_misaligned_access) {
  char* bytes = on_device<char>(64);
  float* out = on_device<float>();
  const int needed[] = {16, 8, 8, 8};
  for (int which = 0; which < 4; ++which) {
    aligned<<<1, 1>>>(which, bytes + needed[which], out);
    const auto error = THROWN(culprit::bounds_error, aligned<<<1, 1>>>(which, bytes + 4, out));
    EXPECT_EQ(error.alignment(), needed[which]);
    EXPECT_HAS(culprit::to_json(error.report()), "\"alignment\":" + text_of(needed[which]));
    EXPECT_HAS(error.what(), "misaligned access");
  }
  for (const int which : {4, 5}) aligned<<<1, 1>>>(which, bytes + 4, out);
  EXPECT(!THROWN(culprit::bounds_error, aligned<<<1, 1>>>(0, bytes + 64, out)).report().alignment);
}

struct counter {
  int count;
  __device__ void add() { ++count; }
  __device__ int& value() { return count; }
  __device__ int operator()(int step) const { return count + step; }
  __device__ operator int() const { return count; }
};
__global__ void elements(int which, counter* p, int i, int* out) {
  if (which == 0) p[i].add();
  if (which == 1) (p + i)->add();
  if (which == 2) p[i].value() = 1;
  if (which == 3) *out = p[i](1);
  if (which == 4) *out = p[i];
  if (which == 5) *out = max(reinterpret_cast<int*>(p)[i], 1);
}

SCENARIO(a_call_on_an_element) {
  counter* p = on_device<counter>(10);
  int* out = on_device<int>();
  for (int which = 0; which < 6; ++which) {
    elements<<<1, 1>>>(which, p, 9, out);
    EXPECT_EQ(FINDING(elements<<<1, 1>>>(which, p, 10, out)), "10 of 10");
  }
}

__global__ void copy(char* to, const char* from, size_t bytes) { memcpy(to, from, bytes); }
__global__ void copy_to_local(const char* from, size_t bytes, char* out) {
  char local[8] = {};
  std::memcpy(local + 2, from, bytes);
  *out = local[bytes % 8];
}

SCENARIO(memcpy_is_held_at_both_ends) {
  char *small = managed<char>(10), *large = managed<char>(20);
  large[0] = 1;
  copy<<<1, 1>>>(small + 10, nullptr, 0);
  EXPECT_EQ(FINDING(copy<<<1, 1>>>(small, large, 11)), "10 of 10");
  EXPECT_EQ(small[0], 0);
  EXPECT_EQ(FINDING(copy<<<1, 1>>>(large, small + 5, 6)), "10 of 10");
  copy_to_local<<<1, 1>>>(large, 6, small);
  EXPECT_EQ(FINDING(copy_to_local<<<1, 1>>>(large, 7, small)), "8 of 8");
  copy<<<1, 1>>>(small, large, 10);
  EXPECT_EQ(small[0], 1);
}
