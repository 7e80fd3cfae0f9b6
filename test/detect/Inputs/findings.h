// Runs each scenario of a test, and prints what it raised.
#pragma once

#include <culprit/culprit.h>

#include <cstdio>
#include <cstring>

template <class T = int> T* unwritten(std::size_t count) {
  T* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}

template <class T = int> T* zeros(std::size_t count) {
  T* const memory = unwritten<T>(count);
  cudaMemset(memory, 0, count * sizeof(T));
  return memory;
}

/// Prints "NAME: fine"; or the class, the line and the other party's line, and then the report.
template <class F> void scenario(const char* name, F body) {
  try {
    body();
    culprit::check();
    std::printf("%s: fine\n", name);
  } catch (const culprit::kernel_error& error) {
    const culprit::failure_report& report = error.report();
    std::printf("%s: %s at %u", name, report.type.c_str(), report.line);
    if (report.other) std::printf(" and %u", report.other->line);
    std::printf("%s\n%s\n", report.context_alive ? "" : ", context lost", error.what());
  }
}

#define SCENARIO(name, ...) scenario(name, [&] { __VA_ARGS__; })
