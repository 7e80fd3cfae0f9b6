// culprit's library, for .cu and .cpp files. docs/library.md is the reference.
#pragma once

#include "error.h"
#include "macros.h"
#include "result.h"

#include <cstddef>
#include <cuda_runtime_api.h>

namespace culprit {
inline namespace v1 {

/// Where a library function was called.
struct source_location {
  const char* file;
  unsigned line;
  const char* function;
  static source_location current(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE(),
                                 const char* function = __builtin_FUNCTION()) {
    return source_location{file, line, function};
  }
};

} // namespace v1

// Each program or shared object links a copy of these, bound to its own copy of the CUDA runtime.
#pragma GCC visibility push(hidden)
namespace detail {
void check_stream(cudaStream_t stream, source_location where);
void check_argument(bool holds, const std::string& message, source_location where);
void push_context(const std::string& label);
void pop_context() noexcept;

struct context_scope {
  explicit context_scope(const std::string& label) { push_context(label); }
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() { pop_context(); }
};

template <class T, class F> result<T> call_for_result(F&& body, std::false_type /*is_void*/) {
  return result<T>(std::forward<F>(body)());
}
template <class T, class F> result<void> call_for_result(F&& body, std::true_type /*is_void*/) {
  return std::forward<F>(body)(), result<void>();
}
} // namespace detail

inline namespace v1 {

/// Waits for the current device, and raises what is pending.
void check(source_location where = source_location::current());

/// Waits for `stream`, and raises what is pending.
static inline void check(cudaStream_t stream, source_location where = source_location::current()) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) stream = cudaStreamPerThread;
#endif
  detail::check_stream(stream, where);
}

/// Raises the typed error of `code`, unless it is cudaSuccess.
void check(cudaError_t code, source_location where = source_location::current());

/// The last failure raised on this thread. It converts to false if there was none.
failure_report last_report();

/// The report as one line of JSON, without the newline.
std::string to_json(const failure_report& report);

/// Changes run-time options, as "name=value:name=value". Raises invalid_argument, and changes none, if one is not valid.
void configure(const std::string& options);

void check_grid_size(dim3 grid, source_location where = source_location::current());
void check_block_size(dim3 block, source_location where = source_location::current());
/// Raises out_of_memory unless the current device has `bytes` free.
void check_memory(std::size_t bytes, source_location where = source_location::current());

/// Raises invalid_argument unless the pointer is to device or managed memory. `name` is for the message.
void assert_on_gpu(const void* pointer, const std::string& name = "",
                   source_location where = source_location::current());
/// Raises invalid_argument unless the pointer is to memory that the host can use.
void assert_on_cpu(const void* pointer, const std::string& name = "",
                   source_location where = source_location::current());

/// Raises invalid_argument unless `condition` holds.
template <class Condition>
void assert_arg(const Condition& condition, const std::string& message = "",
                source_location where = source_location::current()) {
  detail::check_argument(static_cast<bool>(condition), message, where);
}

std::string describe_device(int ordinal = 0);
std::string describe_pointer(const void* pointer);

/// Calls `body`, and adds `label` to any failure of the work that it starts.
template <class F> auto with_context(const std::string& label, F&& body) -> decltype(std::forward<F>(body)()) {
  const detail::context_scope scope(label);
  return std::forward<F>(body)();
}

#ifdef __cpp_exceptions
/// The value of `body`, or the culprit::error that it raised. Other exceptions pass.
template <class F, class T = typename std::decay<decltype(std::declval<F>()())>::type> result<T> try_with(F&& body) {
  try {
    return detail::call_for_result<T>(std::forward<F>(body), std::is_void<T>());
  } catch (const error& caught) {
    return result<T>(failed_tag(), caught);
  }
}
#endif

} // namespace v1
#pragma GCC visibility pop
} // namespace culprit
