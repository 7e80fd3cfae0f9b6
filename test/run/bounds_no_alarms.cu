// --bounds leaves every correct program as it was.
// RUN: %with_bounds %s -o %t
// RUN: %t
#include "scenario.h"

/// Runs `kernel` on the numbers 0 to 15, and gives what it leaves in the first.
int result_of(void (*kernel)(int*, int), size_t shared_bytes = 0) {
  int* numbers = managed<int>(16);
  for (int i = 0; i < 16; ++i) numbers[i] = i;
  kernel<<<1, 1, shared_bytes>>>(numbers, 16);
  culprit::check();
  return numbers[0];
}

#define GIVES(name, expected, shared_bytes)                                                                            \
  __global__ void name(int* p, int n);                                                                                 \
  SCENARIO(name) { EXPECT_EQ(result_of(name, shared_bytes), expected); }                                               \
  __global__ void name(int* p, int n)

GIVES(addresses_past_the_end, 16 + 4 + 2, 0) {
  int local[4], grid[2][3];
  p[0] = (&p[n] - p) + (&local[n / 4] - local) + (&grid[n / 8] - grid);
}

GIVES(unevaluated_operands, 4, 0) { p[0] = sizeof p[n + 100] + sizeof(decltype(+p[n])) - 4; }

GIVES(negative_indices, 15 + 3, 0) {
  const int *end = p + n, *middle = p + n / 2;
  p[0] = end[-1] + *(middle - 5);
}

GIVES(one_based_indexing, 15, 0) {
  const int* shifted = p - 1;
  p[0] = shifted[n];
}

GIVES(reinterpreting_casts, 15 + 15, 0) {
  p[0] = reinterpret_cast<char*>(p)[n * 4 - 4] + reinterpret_cast<int4*>(p)[n / 4 - 1].w;
}

GIVES(guards, 15, 0) {
  for (int i = 0; i < n + 9; ++i)
    if (i < n && p[i] > 0) p[0] = i >= n ? p[i + 1] : p[i];
}

GIVES(a_loop_that_ends_early, 15, 0) {
  for (int i = 0; i < n * 100; ++i) {
    if (p[i] < 15) continue;
    p[0] = i;
    break;
  }
}

GIVES(operands_are_evaluated_once, 1 * 100 + 2 * 10 + 3, 0) {
  int i = n - 16, *cursor = p;
  cursor++ [++i] += 0;
  const int value = (++cursor)[i];
  p[0] = i * 100 + (cursor - p) * 10 + value;
}

GIVES(the_index_comes_first, 15, 0) { p[0] = (n - 1)[p]; }

struct message {
  int length;
  int body[1];
};
GIVES(a_trailing_array_of_one, 15, 0) { p[0] = reinterpret_cast<message*>(p)->body[n - 2]; }

GIVES(a_flattened_array, 7, 0) {
  __shared__ int tile[4][4];
  int* flat = &tile[0][0];
  flat[n - 1] = 7;
  p[0] = tile[3][3];
}

GIVES(a_row_past_the_end_as_a_bound, 6, 0) {
  int rows[2][3] = {{1, 1, 1}, {1, 1, 1}};
  for (const int* cell = rows[0]; cell != rows[n / 8]; ++cell) p[0] += *cell;
}

GIVES(carved_dynamic_shared_memory, 9, 128) {
  extern __shared__ char arena[];
  int* second = reinterpret_cast<int*>(&arena[64]);
  second[n - 1] = 9;
  p[0] = second[n - 1];
}

GIVES(the_device_heap, 5, 0) {
  int* heap = static_cast<int*>(malloc(n * sizeof(int)));
  heap[n - 1] = 5;
  p[0] = heap[n - 1];
  free(heap);
}

struct range {
  int* data;
  __device__ int& operator[](int i) const { return data[i]; }
};
GIVES(the_end_of_a_view, 16, 0) { p[0] = &range{p}[n] - p; }

struct flags {
  unsigned low : 4, high : 4;
};
GIVES(bit_fields_and_literals, 15 + 'f', 0) {
  p[0] = reinterpret_cast<flags*>(p)[n - 1].low + "0123456789abcdef"[n - 1];
}

__global__ void touch(char* p, size_t i) { p[i] = 1; }

SCENARIO(an_address_that_is_reused_has_its_new_size) {
  for (size_t size : {16, 400, 8, 5000, 3 << 20, 100}) {
    char* p = on_device<char>(size);
    touch<<<1, 1>>>(p, size - 1);
    cudaFree(p);
  }
  cudaDeviceReset();
  touch<<<1, 1>>>(on_device<char>(512), 511);
  EXPECT(!culprit::last_report());
}

__global__ void last_before(const char* end, char* out) { *out = end[-1]; }

SCENARIO(an_end_pointer_that_is_the_start_of_a_neighbour) {
  char* blocks[8];
  for (char*& block : blocks) block = on_device<char>(512);
  for (char* block : blocks) last_before<<<1, 1>>>(block + 512, block);
  EXPECT(!culprit::last_report());
}
