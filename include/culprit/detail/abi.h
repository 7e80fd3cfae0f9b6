// The C interface of the engine, which is the one copy of the runtime that does the work in a process. No C++ object crosses
// it, so the code on either side may use any C++ library.
//
// Programs and libraries from different builds meet here. Nothing below may change while culprit_interface_version stays.
#pragma once

#include "site.h"

#include <cstddef>

// NOLINTBEGIN(modernize-*,performance-enum-size): this header is C++11.
extern "C" {

enum { culprit_interface_version = 5 };

/// A program or shared library that links the runtime, and one of its calls of cudart. runtime/interface/ defines both.
struct culprit_binary;
struct culprit_call;
struct culprit_backend;

/// Text that the engine returns stays valid until the same thread next calls it.
struct culprit_text {
  const char* data;
  std::size_t size;
};

/// What the caller is to throw. It lasts as a culprit_text does.
struct culprit_raised {
  /// In the format of report_bytes.h.
  culprit_text report;
  /// For a value that device code threw: its bytes, and the function of its unit that throws them.
  const void* value;
  void (*rethrow)(const void* value);
  /// For a constant that device code threw: a class in `std` or "const char*", and the text.
  const char *constant_type, *constant_text;
};

/// The code that is asking for a check.
struct culprit_caller {
  const culprit_binary* binary;
  /// Whether an exception is under way. Only the caller's own C++ library knows.
  bool (*is_unwinding)();
  /// For rewritten code: the first frame of the call stack to report.
  const void* return_address;
  /// For a function of <culprit/culprit.h>: where it was called.
  const char* file;
  unsigned line;
  const char* function;
};

/// A function of the program's that takes reports, or what the engine would print.
struct culprit_callback {
  /// No exception may leave it. It returns false if it could not take the text, which lasts only for the call.
  bool (*call)(void* data, culprit_text text);
  /// Called once the callback has been replaced and no call of it is under way. It may be null.
  void (*release)(void* data);
  void* data;
};

/// What PyTorch's allocator has done with some bytes.
enum culprit_tensor_event {
  culprit_tensor_allocated,
  culprit_tensor_freed,
  culprit_segment_of_graph,
  culprit_segment_released,
  /// It is of a release that cannot be followed.
  culprit_allocator_unknown
};

/// A line of Python that is making a call. It is never freed.
struct culprit_python_call {
  const char *file, *function;
  unsigned line;
};

/// A function that returns a culprit_raised returns null where there is nothing to throw.
struct culprit_engine {
  // For the shims.
  /// Starts the engine, and adds the binary unless it is null.
  void (*attach)(const culprit_binary* binary);
  int (*intercept)(culprit_call* call);
  /// While this count is 0, a shim need not tell the engine of a question about the device, or of a read of the last error that
  /// finds none. Programs make those calls very often.
  const unsigned* threads_owed_an_error;
  /// The back end of the first binary that brought one, or null.
  const culprit_backend* (*first_backend)();
  /// What cudaGetErrorString is to return to the code at `return_address`, where cudart has said `text`.
  const char* (*error_string)(int code, const char* text, const void* return_address);

  // For rewritten code.
  void (*add_unit)(const culprit_binary* binary, const culprit::detail::unit_info* unit);
  void (*add_thrown_type)(const culprit::detail::thrown_type* type);
  /// Follows a `<<<>>>`.
  const culprit_raised* (*after_launch)(const culprit_caller* caller, culprit::detail::u64 site);
  /// Precedes a call of cudart that launches, waits or reads the last error. While a call is open, the shims leave the
  /// delivery of failures to after_call, which may throw. Returns what to give abandon_call if an exception comes first.
  unsigned (*open_call)();
  void (*abandon_call)(unsigned depth);
  /// Follows a call of cudart, and may change its status.
  const culprit_raised* (*after_call)(const culprit_caller* caller, int* status, culprit::detail::u64 site,
                                      bool was_opened);

  // For the functions of <culprit/culprit.h>.
  const culprit_raised* (*check_device)(const culprit_caller* caller);
  const culprit_raised* (*check_stream)(const culprit_caller* caller, void* stream);
  const culprit_raised* (*check_code)(const culprit_caller* caller, int code);
  const culprit_raised* (*check_grid_size)(const culprit_caller* caller, unsigned x, unsigned y, unsigned z);
  const culprit_raised* (*check_block_size)(const culprit_caller* caller, unsigned x, unsigned y, unsigned z);
  const culprit_raised* (*check_memory)(const culprit_caller* caller, std::size_t bytes);
  const culprit_raised* (*check_on_gpu)(const culprit_caller* caller, const void* pointer, culprit_text name);
  const culprit_raised* (*check_on_cpu)(const culprit_caller* caller, const void* pointer, culprit_text name);
  const culprit_raised* (*reject_argument)(const culprit_caller* caller, culprit_text message);
  const culprit_raised* (*configure)(const culprit_caller* caller, culprit_text options);
  culprit_text (*describe_device)(const culprit_binary* binary, int ordinal);
  culprit_text (*describe_pointer)(const culprit_binary* binary, const void* pointer);
  void (*push_label)(culprit_text label);
  void (*pop_label)();
  /// These three take or give a report in the format of report_bytes.h.
  culprit_text (*last_report)();
  culprit_text (*to_json)(culprit_text report);
  void (*note_failure)(culprit_text report);
  /// These two copy the callback, and null clears it. The first's takes a report in the format of report_bytes.h.
  void (*on_failure)(const culprit_callback* callback);
  void (*on_log)(const culprit_callback* callback);

  /// For <culprit/pool.h>. `bytes` is 0 for a block that is freed.
  void (*mark_block)(const culprit_binary* binary, const void* pointer, std::size_t bytes, void* stream);
  /// For pytorch.h. The engine calls one unit's `follow_tensors` before each launch, until it returns true.
  void (*offer_tensors)(bool (*follow_tensors)());
  void (*note_tensor)(culprit_tensor_event event, std::size_t address, std::size_t bytes);

  // For the Python package. The first three may be called before the engine has started.
  /// From now on, `locate` is asked at each launch, and reports are remembered. It may return null.
  void (*serve_python)(const culprit_python_call* (*locate)());
  /// Null if none has been added.
  const culprit_binary* (*first_binary)();
  std::size_t (*count_of_reports)();
  /// As JSON. Its data is null if the report has been forgotten.
  culprit_text (*recall_report)(std::size_t number, bool* is_this_threads);
  /// As check_device, for each context in which a checked kernel has been launched. It creates none.
  const culprit_raised* (*check_contexts)(const culprit_caller* caller);
  /// Gives the callbacks what they would get at exit, and clears them.
  void (*end_callbacks)();
};

#pragma GCC visibility push(hidden)
// The shims define these in each program or shared library.
extern const culprit_binary culprit_this_binary;
const culprit_engine* culprit_process_engine() noexcept;
/// Registers a unit. Its name is what the linker says when the runtime is missing.
void libculprit_runtime_missing_see_culprit_flags_link(const culprit::detail::unit_info* unit) noexcept;
#pragma GCC visibility pop
}
// NOLINTEND(modernize-*,performance-enum-size)
