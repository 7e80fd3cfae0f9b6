// culprit's library, for .cu and .cpp files. docs/library.md is the reference.
#pragma once

#include "detail/raise.h"
#include "detail/report_bytes.h"
#include "error.h"
#include "macros.h"
#include "result.h"

#include <cstddef>
#include <cuda_runtime_api.h>
#include <functional>

namespace culprit {
inline namespace CULPRIT_ABI {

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

} // namespace CULPRIT_ABI

// Each program or shared library has its own copy of these, which passes its own copy of the CUDA runtime to the engine.
#pragma GCC visibility push(hidden)
namespace detail {
inline namespace CULPRIT_ABI {
inline culprit_text text_of(const std::string& text) { return culprit_text{text.data(), text.size()}; }
inline std::string string_of(culprit_text text) { return std::string(text.data, text.size); }

/// Calls one of the engine's checks, and throws what it finds.
template <class Check, class... Argument>
void run_check(Check culprit_engine::* check, source_location where, Argument... arguments) {
  const culprit_caller from = {&culprit_this_binary, is_unwinding, nullptr, where.file, where.line, where.function};
  raise_if((culprit_process_engine()->*check)(&from, arguments...));
}

struct context_scope {
  explicit context_scope(const std::string& label) { culprit_process_engine()->push_label(text_of(label)); }
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() { culprit_process_engine()->pop_label(); }
};

inline failure_report report_of(culprit_text bytes) { return report_from_bytes(bytes.data, bytes.size); }

/// Hands `function` to the engine's `setter`. `Read` makes the function's argument from the engine's text.
template <class Argument, Argument (*Read)(culprit_text)>
void set_callback(void (*setter)(const culprit_callback*), std::function<void(const Argument&)> function) {
  using stored = std::function<void(const Argument&)>;
  if (!function) return setter(nullptr);
  const auto call = [](void* data, culprit_text text) -> bool {
#ifdef __cpp_exceptions
    try {
      (*static_cast<stored*>(data))(Read(text));
    } catch (...) {
      return false;
    }
#else
    (*static_cast<stored*>(data))(Read(text));
#endif
    return true;
  };
  const auto release = [](void* data) { delete static_cast<stored*>(data); };
  const culprit_callback callback = {call, release, new stored(std::move(function))};
  setter(&callback);
}

template <class T, class F> result<T> call_for_result(F&& body, std::false_type /*is_void*/) {
  return result<T>(std::forward<F>(body)());
}
template <class T, class F> result<void> call_for_result(F&& body, std::true_type /*is_void*/) {
  return std::forward<F>(body)(), result<void>();
}
} // namespace CULPRIT_ABI
} // namespace detail

inline namespace CULPRIT_ABI {
// It keeps these symbols apart from those that version 0.1 defined, whose use must fail the link.
inline namespace functions {

/// Waits for the current device, and raises what is pending.
inline void check(source_location where = source_location::current()) {
  detail::run_check(&culprit_engine::check_device, where);
}

/// Waits for `stream`, and raises what is pending on it.
static inline void check(cudaStream_t stream, source_location where = source_location::current()) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) stream = cudaStreamPerThread;
#endif
  detail::run_check(&culprit_engine::check_stream, where, stream);
}

/// Raises the typed error of `code`, unless it is cudaSuccess.
inline void check(cudaError_t code, source_location where = source_location::current()) {
  if (code != cudaSuccess) detail::run_check(&culprit_engine::check_code, where, static_cast<int>(code));
}

/// The last failure raised on this thread. It converts to false if there was none.
inline failure_report last_report() { return detail::report_of(culprit_process_engine()->last_report()); }

/// Calls `callback` once for each failure in the process from now on, in place of any earlier callback. Null clears it.
/// It may be called on several threads at once, and while the process exits.
inline void on_failure(std::function<void(const failure_report&)> callback) {
  detail::set_callback<failure_report, detail::report_of>(culprit_process_engine()->on_failure, std::move(callback));
}

/// Gives `callback` each message that would go to stderr, without the last newline. Otherwise it is like on_failure().
inline void on_log(std::function<void(const std::string&)> callback) {
  detail::set_callback<std::string, detail::string_of>(culprit_process_engine()->on_log, std::move(callback));
}

/// The report as one line of JSON, without the newline.
inline std::string to_json(const failure_report& report) {
  return detail::string_of(culprit_process_engine()->to_json(detail::text_of(detail::report_to_bytes(report))));
}

/// Changes run-time options, as "name=value:name=value". Raises invalid_argument, and changes none, if one is not valid.
inline void configure(const std::string& options) {
  detail::run_check(&culprit_engine::configure, source_location{"", 0, "configure"}, detail::text_of(options));
}

inline void check_grid_size(dim3 grid, source_location where = source_location::current()) {
  detail::run_check(&culprit_engine::check_grid_size, where, grid.x, grid.y, grid.z);
}
inline void check_block_size(dim3 block, source_location where = source_location::current()) {
  detail::run_check(&culprit_engine::check_block_size, where, block.x, block.y, block.z);
}
/// Raises out_of_memory unless the current device has `bytes` free.
inline void check_memory(std::size_t bytes, source_location where = source_location::current()) {
  detail::run_check(&culprit_engine::check_memory, where, bytes);
}

/// Raises invalid_argument unless the pointer is to device or managed memory. `name` is for the message.
inline void assert_on_gpu(const void* pointer, const std::string& name = "",
                          source_location where = source_location::current()) {
  detail::run_check(&culprit_engine::check_on_gpu, where, pointer, detail::text_of(name));
}
/// Raises invalid_argument unless the pointer is to memory that the host can use.
inline void assert_on_cpu(const void* pointer, const std::string& name = "",
                          source_location where = source_location::current()) {
  detail::run_check(&culprit_engine::check_on_cpu, where, pointer, detail::text_of(name));
}

/// Raises invalid_argument unless `condition` holds.
template <class Condition>
void assert_arg(const Condition& condition, const std::string& message = "",
                source_location where = source_location::current()) {
  if (!static_cast<bool>(condition))
    detail::run_check(&culprit_engine::reject_argument, where, detail::text_of(message));
}

inline std::string describe_device(int ordinal = 0) {
  return detail::string_of(culprit_process_engine()->describe_device(&culprit_this_binary, ordinal));
}
inline std::string describe_pointer(const void* pointer) {
  return detail::string_of(culprit_process_engine()->describe_pointer(&culprit_this_binary, pointer));
}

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

} // namespace functions
} // namespace CULPRIT_ABI
#pragma GCC visibility pop
} // namespace culprit
