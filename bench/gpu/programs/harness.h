// What every benchmark program shares: requests in, numbers out.
//
// A request is a word and a number, such as `gather 10`. Requests come from the command line or, where it has none,
// from standard input, so that run.py can keep every variant alive and take turns between them. Each is answered by
// one line: `reply NAME=VALUE ...` or `error TEXT`.
#pragma once

#include <cuda_runtime.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>

using reply = std::map<std::string, double>;

inline void require(cudaError_t code) {
  if (code != cudaSuccess) throw std::runtime_error(cudaGetErrorName(code));
}

/// Waits for the device, and throws if a launch was refused or failed.
inline void require_all_done() {
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}

/// Microseconds of CLOCK_MONOTONIC, which other processes share.
inline double now_us() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Zeroed device memory that lives as long as the process.
template <class T> T* allocate(std::size_t count) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, count * sizeof(T)));
  require(cudaMemset(memory, 0, count * sizeof(T)));
  // The fill is asynchronous, and a non-blocking stream would not wait for it.
  require(cudaDeviceSynchronize());
  return static_cast<T*>(memory);
}

template <class Handler> void answer(Handler& handle, const std::string& word, long number) {
  try {
    const reply values = handle(word, number);
    std::printf("reply");
    for (const auto& value : values) std::printf(" %s=%.17g", value.first.c_str(), value.second);
    std::printf("\n");
  } catch (const std::exception& e) {
    const std::string what = e.what();
    std::printf("error %s\n", what.substr(0, what.find('\n')).c_str());
  }
  std::fflush(stdout);
}

/// Answers each request with `handle(word, number)`, but for `start`, which only creates the context.
template <class Handler> int serve(int argc, char** argv, Handler handle) {
  auto dispatch = [&](const std::string& word, long number) -> reply {
    if (word != "start") return handle(word, number);
    require(cudaSetDevice(0));
    return {};
  };
  for (int i = 1; i + 1 < argc; i += 2) answer(dispatch, argv[i], std::stol(argv[i + 1]));
  char word[64];
  long number = 0;
  while (argc == 1 && std::scanf("%63s %ld", word, &number) == 2) answer(dispatch, word, number);
  return 0;
}
