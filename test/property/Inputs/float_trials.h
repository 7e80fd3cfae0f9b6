// Runs the functions that float_expressions.py writes.
//
// With no argument, the program gives each function small whole numbers, infinities and NaNs. It fails unless a report comes exactly
// when the host makes a NaN, and names an operation that has no NaN from an earlier one. With an argument it gives them numbers that have no exact sum or
// product, and prints the bits of the results.
#include <culprit/culprit.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <set>
#include <string>

/// For each of the host's operations whose result was NaN: "came in" or "made here".
inline std::multiset<std::string> host_nans;

// culprit: off
template <class T> struct watched {
  T value;

  __host__ __device__ static watched result(T value, T a, T b) {
#ifndef __CUDA_ARCH__
    if (std::isnan(value)) host_nans.insert(std::isnan(a) || std::isnan(b) ? "came in" : "made here");
#endif
    return {value};
  }
  __host__ __device__ watched operator+(watched b) const { return result(value + b.value, value, b.value); }
  __host__ __device__ watched operator-(watched b) const { return result(value - b.value, value, b.value); }
  __host__ __device__ watched operator*(watched b) const { return result(value * b.value, value, b.value); }
  __host__ __device__ watched operator/(watched b) const { return result(value / b.value, value, b.value); }
  __host__ __device__ friend watched sqrt(watched a) { return result(std::sqrt(a.value), a.value, 0); }
};
// culprit: on

template <class Function, class T> __global__ void kernel(const T* in, T* out) { Function::run(in, out); }

constexpr int inputs = 32, outputs = 4;
inline std::mt19937 random_bits;
inline int reported = 0, passed = 0, wrong = 0;

template <class Function, class T> void print_bits(T* in, T* out) {
  for (int i = 0; i < inputs; ++i) in[i] = T(random_bits() % 9999 + 1) / 777;
  Function::run(reinterpret_cast<watched<T>*>(in), reinterpret_cast<watched<T>*>(out));
  if (!host_nans.empty()) return;
  kernel<Function><<<1, 1>>>(in, out);
  cudaDeviceSynchronize();
  for (int i = 0; i < outputs; ++i) std::printf("%s %a\n", typeid(Function).name(), double(out[i]));
  ++reported, ++passed;
}

template <class Function, class T> void compare_with_host(T* in, T* out, bool has_nan_input) {
  const T special[] = {0, INFINITY, -INFINITY, has_nan_input ? T(NAN) : 0};
  for (int i = 0; i < inputs; ++i) in[i] = random_bits() % 8 ? T(1 << random_bits() % 3) : special[random_bits() % 4];
  Function::run(reinterpret_cast<watched<T>*>(in), reinterpret_cast<watched<T>*>(out));
  std::string message;
  try {
    kernel<Function><<<1, 1>>>(in, out);
    cudaDeviceSynchronize();
  } catch (const culprit::arithmetic_error& error) {
    message = error.what();
  }
  ++(message.empty() ? passed : reported);
  // With no NaN among the inputs, the first operation that gives one has made it.
  const bool is_made_here = message.find("made here") != message.npos;
  const bool is_right = message.empty() ? host_nans.empty() : is_made_here ? host_nans.count("made here") : has_nan_input && host_nans.count("came in");
  if (!is_right) ++wrong, std::printf("%s: the host made %zu NaNs, and the report is '%s'\n", typeid(Function).name(), host_nans.size(), message.c_str());
}

template <class Function, class T> void try_function(bool prints_bits) {
  T* memory = nullptr;
  cudaMallocManaged(&memory, (inputs + outputs) * sizeof(T));
  for (int trial = 0; trial < 20; ++trial) {
    host_nans.clear();
    for (int i = 0; i < outputs; ++i) memory[inputs + i] = 0;
    if (prints_bits)
      print_bits<Function>(memory, memory + inputs);
    else
      compare_with_host<Function>(memory, memory + inputs, trial % 2);
  }
}

inline int summarise() { return wrong || reported < 100 || passed < 100; }
