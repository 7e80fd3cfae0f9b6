// CULPRIT_ASSERT(condition[, format, args...]) and CULPRIT_FAIL(format, args...). The format is a string literal.
// These are the native forms, which print and assert. In device code that culprit rewrites they raise assertion_error.
#pragma once
#pragma GCC system_header

#include <stdio.h>

#if defined(CULPRIT_SCANNING)
// The tool's own parse, which declares these.
#define CULPRIT_ASSERT(condition, ...) culprit_scan_check(static_cast<bool>(condition), #condition, "" __VA_ARGS__)
#define CULPRIT_FAIL(...) culprit_scan_fail("" __VA_ARGS__)
#else

// glibc's <assert.h> hides the declaration under NDEBUG. nvcc has one of its own for the device.
#if !defined(__NVCC__) || !defined(__CUDA_ARCH__)
extern "C" __attribute__((noreturn)) void __assert_fail(const char*, const char*, unsigned int, const char*) noexcept;
#endif

#ifdef __CUDA_ARCH__
#define CULPRIT_PRINT_LINE(...) (::printf(" " __VA_ARGS__), ::printf("\n"))
#else
#define CULPRIT_PRINT_LINE(...) (::fprintf(stderr, " " __VA_ARGS__), ::fputc('\n', stderr))
#endif

#define CULPRIT_CHECK_SPELLED(text, condition, ...)                                                                    \
  (static_cast<bool>(condition)                                                                                        \
       ? void(0)                                                                                                       \
       : (CULPRIT_PRINT_LINE(__VA_ARGS__), __assert_fail(text, __FILE__, __LINE__, __func__)))
#define CULPRIT_ASSERT(condition, ...) CULPRIT_CHECK_SPELLED(#condition, condition, __VA_ARGS__)
// nvcc sees that a statement does not return only if the whole of it is the call.
#define CULPRIT_FAIL(...) __assert_fail((CULPRIT_PRINT_LINE(__VA_ARGS__), "false"), __FILE__, __LINE__, __func__)
#endif
