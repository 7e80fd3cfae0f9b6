// The device's calls that led to a site: without an option where the source settles them, and with --callers otherwise.
// RUN: %scenarios -std=c++17 %s -o %t
// RUN: %t
// RUN: %culprit --callers --strict %target -I%S/Inputs -std=c++17 -Werror all-warnings -DNOTED %s -o %t.noted
// RUN: %t.noted
#include "scenario.h"

#include <cassert>

/// The word after the `@` on each call's line.
std::string marks(const std::vector<culprit::caller>& calls) {
  std::string text;
  for (const culprit::caller& call : calls) {
    if (call.side != culprit::call_side::device) continue;
    const std::string line = source_at(call);
    const size_t mark = line.rfind('@') + 1;
    text += (text.empty() ? "" : " ") + line.substr(mark, line.size() - mark - 1);
  }
  return text;
}

/// "certain calls | possible calls".
#define CALLS(...)                                                                                                     \
  (RAISED(assertion_error, __VA_ARGS__),                                                                               \
   marks(culprit::last_report().callers) + " | " + marks(culprit::last_report().possible_callers))
#ifdef NOTED
#define WITHOUT_AND_WITH_NOTES(without, with) with
#else
#define WITHOUT_AND_WITH_NOTES(without, with) without
#endif

struct field {
  int* cells;
  int n;
  __device__ int& operator[](int i) const {
    assert(i >= 0 && i < n);
    return cells[i];
  }
};
field field_of(int n) { return {on_device<int>(n), n}; }

__device__ int next(field f, int i) { return f[i + 1]; }     // @next
__global__ void shift(field f, int i) { *f.cells = next(f, i); } // @shift
__global__ void one_line(field f, int i) { f[0] = f[i] + f[1]; } // @one_line

SCENARIO(one_chain_for_each_kernel) {
  EXPECT_EQ(CALLS(shift<<<1, 1>>>(field_of(4), 3)), "next shift | ");
  EXPECT_HAS(culprit::last_report().message, "\n  in field::operator[], called at ");
  EXPECT_HAS(culprit::last_report().message, "\n  in next, called at ");
  EXPECT_EQ(culprit::last_report().callers.at(0).function, "next");
  EXPECT_EQ(CALLS(one_line<<<1, 1>>>(field_of(4), 9)), "one_line | ");
}

template <class F> __device__ void apply(F f, int i) { f(i); } // @apply
template <class T> __global__ void two_functors(T i) {
  apply([](int x) { assert(x != 1); }, i); // @first
  apply([](int x) { assert(x != 2); }, i); // @second
}

SCENARIO(instantiations_are_told_apart) {
  EXPECT_EQ(CALLS(two_functors<<<1, 1>>>(1)), "apply first | ");
  EXPECT_EQ(CALLS(two_functors<<<1, 1>>>(2)), "apply second | ");
}

__device__ int previous(field f, int i) { return f[i - 1]; } // @previous
__global__ void stencil(field f, int bad_thread, int step) {
  const int i = int(blockIdx.x * blockDim.x + threadIdx.x) == bad_thread ? step : 1;
  int sum = previous(f, i); // @left
  sum += next(f, i);        // @right
  sum += next(f, i + 1);    // @far
  *f.cells = sum;
}

SCENARIO(several_chains) {
  const field f = field_of(4);
  EXPECT_EQ(CALLS(stencil<<<8, 96>>>(f, 500, 0)), WITHOUT_AND_WITH_NOTES(" | next previous", "previous left | "));
  EXPECT_EQ(CALLS(stencil<<<8, 96>>>(f, 37, 3)), WITHOUT_AND_WITH_NOTES(" | next previous", "next right | "));
  EXPECT_EQ(CALLS(stencil<<<8, 96>>>(f, 767, 2)), WITHOUT_AND_WITH_NOTES(" | next previous", "next far | "));
  EXPECT_HAS(culprit::last_report().message, WITHOUT_AND_WITH_NOTES("build with --callers", "in next, called at"));
}

__global__ void in_argument(field f, int i, int offset) {
  *f.cells = f[           // @outer
      next(f, i) + offset // @inner
  ];
}

SCENARIO(a_call_in_an_argument_is_not_taken_for_the_outer_one) {
  const field f = field_of(4);
  EXPECT_EQ(CALLS(in_argument<<<1, 1>>>(f, 0, 9)), WITHOUT_AND_WITH_NOTES(" | next outer", "outer | "));
  EXPECT_EQ(CALLS(in_argument<<<1, 1>>>(f, 9, 0)), WITHOUT_AND_WITH_NOTES(" | next outer", "next inner | "));
}

__device__ int descend(int n) {
  assert(n != 2);
  return n ? descend(n - 1) + 1 : 0; // @again
}
__global__ void recurses(int* out, int n) { *out = descend(n); } // @start

struct checked {
  __device__ checked(int i) { assert(i < 4); }
};
__global__ void constructs(int i) {
  const checked a(i);     // @a
  const checked b(i + 2); // @b
}

SCENARIO(what_cannot_be_noted_is_listed) {
  EXPECT_EQ(CALLS(recurses<<<1, 1>>>(on_device<int>(), 5)), " | again start");
  EXPECT_EQ(CALLS(constructs<<<1, 1>>>(3)), " | a b");
}

__device__ void give_up_on_device() { assert(false); }
__device__ void validate(int i) {
  if (i == 1) give_up_on_device(); // @one
  if (i == 2) give_up_on_device(); // @two
}
__global__ void validates(int i) { validate(i); } // @validates

SCENARIO(a_function_that_always_fails_needs_no_option) {
  EXPECT_EQ(CALLS(validates<<<1, 1>>>(2)), "two validates | ");
}

__device__ void positive(int i) { assert(i > 0); }
__device__ void (*chosen)(int) = positive;
__global__ void through_pointer(int i, int j) {
  positive(i); // @direct
  chosen(j);   // @pointer
}

NAMED_SCENARIO(a_call_through_a_pointer_is_possible_too) {
  EXPECT_EQ(CALLS(through_pointer<<<1, 1>>>(1, 0)), " | direct pointer");
}
// RUN: %t a_call_through_a_pointer_is_possible_too
// RUN: %t.noted a_call_through_a_pointer_is_possible_too

__host__ __device__ constexpr int halved(int i) { return assert(i % 2 == 0), i / 2; }
__global__ void constant(int* out, int i) {
  const char two{halved(4)};
  *out = halved(i) + two; // @variable
  *out = halved(5);       // @odd
}

SCENARIO(constant_expressions_stay_constant) {
  EXPECT_EQ(CALLS(constant<<<1, 1>>>(on_device<int>(), 3)),
            WITHOUT_AND_WITH_NOTES(" | variable odd", "variable | "));
}

template <int> struct pair_of {
  int value;
  template <size_t> __device__ int get() const { return assert(value < 4), value; }
};
template <> struct std::tuple_size<pair_of<0>> : std::integral_constant<size_t, 2> {};
template <size_t I> struct std::tuple_element<I, pair_of<0>> {
  using type = int;
};
__global__ void binds(int* out, int i) {
  *out = pair_of<0>{i - 9}.get<0>(); // @named
  const auto [a, b] = pair_of<0>{i}; // @bound
  *out += a + b;
}

struct guarded {
  int value;
  __device__ void operator=(const guarded& other) { assert(other.value < 4); }
};
struct holder { // @holder
  guarded member;
};
__global__ void assigns(int i) {
  holder a{}, b{{i}};
  a.member = guarded{0}; // @member
  a = b;
}

SCENARIO(calls_that_the_compiler_writes) {
  EXPECT_EQ(CALLS(binds<<<1, 1>>>(on_device<int>(), 9)), " | named bound");
  EXPECT_EQ(CALLS(assigns<<<1, 1>>>(9)), " | holder member");
}

struct grid {
  field cells;
  __device__ field operator[](int) const { return cells; }
};
__global__ void chain(grid g, int i) {
  g[0]
      [i] = 1; // @bracket
}

SCENARIO(a_call_in_a_chain_has_its_own_line) { EXPECT_EQ(CALLS(chain<<<1, 1>>>(grid{field_of(4)}, 9)), "bracket | "); }
