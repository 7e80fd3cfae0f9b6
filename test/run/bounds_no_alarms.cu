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

__device__ int elsewhere[4] = {10, 11, 12, 13};
__device__ void move_away(int*& pointer) { pointer = elsewhere; }

GIVES(a_pointer_that_is_given_another_object, 4 * 13, 0) {
  int *assigned = p + 1, *by_reference = p + 1, *by_address = p + 1, *by_lambda = p + 1;
  if (n) assigned = elsewhere;
  move_away(by_reference);
  *&by_address = elsewhere;
  [&] { by_lambda = elsewhere; }();
  p[0] = assigned[3] + by_reference[3] + by_address[3] + by_lambda[3];
}

GIVES(pointers_that_swap, 13 + 15, 0) {
  int *a = p, *b = elsewhere;
  for (int i = 0; i <= n; ++i) {
    int* held = a;
    a = b, b = held;
  }
  p[0] = a[3] + b[15];
}

GIVES(a_pointer_that_is_used_while_it_is_set, 12, 0) {
  int* q = p;
  q = elsewhere + q[n - 15] + q[n - 15];
  p[0] = *q;
}

struct chain {
  chain* next;
  int value;
};
GIVES(a_list, 3, 0) {
  __shared__ chain last;
  chain first[1] = {{&last, 1}};
  last = {nullptr, 2};
  for (chain* at = first; at; at = at->next) p[0] += at->value;
}

#define SET_IF(condition, pointer, value) ((condition) ? pointer = value : value)
GIVES(a_macro_that_may_not_set_its_pointer, 15, 0) {
  int* q = p;
  (void)SET_IF(n < 0, q, elsewhere + 1);
  p[0] = q[15];
}

struct stepper {
  int step;
  __device__ stepper operator+(int more) const { return {step + more}; }
  __device__ int operator[](int i) const { return step + i; }
};
template <class Iterator> __device__ int third(Iterator first) {
  Iterator next = first + 1;
  return next[1];
}
template <class... Pointers> __device__ int sum_of_seconds(Pointers... all) { return (0 + ... + all[1]); }
GIVES(templates_over_pointers_and_classes, 2 + 7 + 1 + 11, 0) {
  p[0] = third(p) + third(stepper{5}) + sum_of_seconds(p, elsewhere + n - 16);
}

template <class Body> __device__ void each(int count, Body body) {
  for (int i = 0; i < count; ++i) body(i);
}
GIVES(a_shifted_pointer_that_lambdas_capture, 2 * (10 + 11), 0) {
  const int* shifted = elsewhere;
  const long far = shifted - p;
  shifted -= far;
  each(2, [&](int i) { p[0] += (n ? shifted : p)[far + i]; });
  each(2, [=](auto i) { p[0] += shifted[far + i]; });
}

__device__ __noinline__ int element(const int* from, int i) { return from[i]; }
GIVES(shifted_pointers_into_shared_memory, 7 + 7, 0) {
  __shared__ int tile[4];
  tile[1] = 7;
  const int* middle = tile + 2;
  p[0] = element(tile + n * 10, 1 - n * 10) + middle[n - 17];
}

GIVES(a_shared_array_that_counts_from_one, 7 + 8, 0) {
  __shared__ int first[4], second[4];
  first[3] = 7, second[3] = 8;
  p[0] = element(first - n / 16, n / 4) + element(second - n / 16, n / 4);
}

__device__ int choose(bool is_wanted, const int& value) { return is_wanted ? value : 3; }
GIVES(a_reference_to_the_end_that_is_not_used, 3 + 15, 0) {
  const int* after_comma = (p[0] = 0, p);
  p[0] = choose(n < 0, p[n]) + after_comma[15];
}

struct shape {
  __device__ virtual int first(const int* p) const { return p[1]; }
};
GIVES(a_virtual_function, 1, 0) {
  __shared__ const shape* any;
  const shape one;
  any = &one;
  __syncthreads();
  p[0] = any->first(p);
}

GIVES(a_jump_over_a_pointer, 15, 0) {
  switch (n) {
    int* q;
  case 16: q = p + 8; p[0] = q[7];
  }
}

struct rows {
  int cells[4];
  __device__ int* data() { return cells; }
  __device__ static int width() { return 4; }
};
GIVES(calls_on_the_element_past_the_end, 16 + 4, 0) {
  rows* all = reinterpret_cast<rows*>(p);
  p[0] = all[n / 4].data() - p + all[n].width();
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
