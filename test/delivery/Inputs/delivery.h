// A kernel that fails on request, and ways to say what a wait made of that failure.
#pragma once

#include "scenario.h"

#include <cassert>
#include <chrono>
#include <fstream>
#include <thread>

/// Gives each scenario 20 s. The process that only starts the scenarios has no argument, and no limit.
__attribute__((constructor)) static void limit_time(int argc) {
  if (argc > 1) alarm(20);
}

inline void sleep_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

/// Fails unless `value` is positive. `started` lets the host see how far it is without a CUDA call.
__global__ void produce(int* out, int value, volatile int* started) {
  *started = 1;
  __threadfence_system();
  assert(value > 0);
  *out = value;
}

/// "told" if `wait` throws the kernel's failure or returns its code. Otherwise the name of the code that it gave.
template <class Wait> std::string outcome_of(Wait wait) {
  try {
    const cudaError_t code = wait();
    return code == cudaErrorAssert ? "told" : cudaGetErrorName(code);
  } catch (const culprit::assertion_error&) {
    return "told";
  } catch (const culprit::error& other) {
    return std::string("thrown: ") + other.what();
  }
}
#define OUTCOME(...) outcome_of([&] { return __VA_ARGS__; })
#define EXPECT_TOLD(...) EXPECT_EQ(OUTCOME(__VA_ARGS__), "told")
#define EXPECT_SUCCESS(...) EXPECT_EQ(OUTCOME(__VA_ARGS__), "cudaSuccess")

/// The first answer of `query` other than "not ready".
template <class Query> auto when_done(Query query) -> decltype(query()) {
  for (;; sleep_for(0.001)) {
    const auto code = query();
    if (static_cast<int>(code) != cudaErrorNotReady) return code;
  }
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  EXPECT_SUCCESS(cudaEventCreate(&event));
  return event;
}

inline int* pinned_int() {
  int* memory = nullptr;
  EXPECT_SUCCESS(cudaMallocHost(&memory, sizeof(int)));
  *memory = 0;
  return memory;
}

/// Launches of `produce`, with all that they need made beforehand.
struct producer {
  cudaStream_t stream = new_stream();
  int* out = on_device<int>();
  volatile int* started = pinned_int();

  /// Launches work that fails. A noexcept function cannot throw, so the failure stays pending under check=sync too.
  void fail_on(cudaStream_t where) noexcept {
    *started = 0;
    produce<<<1, 1, 0, where>>>(out, -1, started);
  }
  void fail() { fail_on(stream); }

  /// Returns once the kernel has had time to fail. It makes no CUDA call.
  void let_it_fail() const {
    while (!*started) sleep_for(0.001);
    sleep_for(0.05);
  }

  cudaError_t succeed_on(cudaStream_t where, int value = 1) {
    produce<<<1, 1, 0, where>>>(out, value, started);
    return cudaStreamSynchronize(where);
  }

  /// No failure is pending, and a new launch gives its result.
  void expect_usable(int line = __builtin_LINE()) {
    int result = 0;
    expect_equal(OUTCOME(cudaDeviceSynchronize()), "cudaSuccess", line);
    expect_equal(OUTCOME(succeed_on(stream, line)), "cudaSuccess", line);
    expect_equal(OUTCOME(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost)), "cudaSuccess", line);
    expect_equal(text_of(result), text_of(line), line);
  }
};

/// The reports of the failures that happen while it exists.
class report_file {
public:
  report_file() { culprit::configure("report=" + path_); }
  ~report_file() { std::remove(path_.c_str()); }

  /// One line of JSON for each.
  std::vector<std::string> lines() const {
    std::vector<std::string> found;
    std::ifstream file(path_);
    for (std::string line; std::getline(file, line);) found.push_back(line);
    return found;
  }

  void expect_first_is_the_assert(int line = __builtin_LINE()) const {
    const std::vector<std::string> found = lines();
    if (found.empty()) give_up(line, "nothing was reported");
    expect_part(found[0], "assertion_error", line);
    expect_part(found[0], "value > 0", line);
  }

private:
  std::string path_ = "reports." + text_of(getpid()) + ".json";
};
