// The exception classes and the report that each carries. Header-only, and usable without CUDA.
#pragma once

#include "detail/library_abi.h"

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#if defined(__has_include)
#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#define CULPRIT_HAS_CUDA 1
#endif
#endif

// A class thrown in one shared object must be the class that another catches.
#pragma GCC visibility push(default)
namespace culprit {
inline namespace CULPRIT_ABI {

#ifdef CULPRIT_HAS_CUDA
using error_code = cudaError_t;
#else
using error_code = int;
#endif

/// A fact that may be unknown.
template <class T> class known {
public:
  known() = default;
  known(T value) : value_(std::move(value)), present_(true) {}
  explicit operator bool() const { return present_; }
  /// The value, or a zero one where it is unknown.
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

private:
  T value_{};
  bool present_ = false;
};

struct index3 {
  unsigned x, y, z;
};

struct launch_info {
  std::string kernel;
  /// Empty for a launch in code that was not rewritten.
  std::string file;
  unsigned line = 0;
  index3 grid{}, block{};
};

/// An entry of the per-block status array.
struct block_status {
  index3 block{};
  std::string file;
  unsigned line = 0;
  unsigned threads = 0;
};

enum class call_side : std::uint8_t { device, host };

/// A call that led to the site or launch: the function that made it, and where. A host call has a file and line only where its
/// program or library has debug information.
struct caller {
  std::string function, file;
  unsigned line = 0;
  // It lies in what was padding in version 0.1, whose programs step through `callers` by that version's size.
  call_side side = call_side::device;
  /// Of a host call: `object+0xoffset`, as addr2line takes it. Inlined calls share one.
  std::string address;
};

/// The second thread of a race, or of a wrong meeting at a barrier, and its line.
struct other_party {
  std::string file;
  unsigned line = 0;
  index3 block{}, thread{};
};

enum class transfer_direction : std::uint8_t { unknown, to_device, to_host, on_device };

/// Everything that is known of one failure: the fields of the JSON report. Unknown text is empty.
//
// Code that version 0.1 compiled may catch an error of this version, so new members go at the end. The tag keeps the linker from
// merging the two versions' code for copying and destroying a report.
struct __attribute__((abi_tag("v2"))) failure_report {
  std::string type, message;
  std::string file, function;
  unsigned line = 0;
  std::string expression;
  std::vector<std::pair<std::string, std::string>> values;
  std::string kernel;
  known<int> device;
  known<index3> block, thread;
  known<launch_info> launch;
  std::vector<launch_info> candidates;
  known<std::uint64_t> failed_blocks, failed_threads;
  bool counts_exact = true;
  /// Every entry, by linear block index. The JSON report has the first 64.
  std::vector<block_status> blocks;
  /// Innermost first: the device's calls up to the kernel, and then the host's that made the launch or the failed call.
  std::vector<caller> callers;
  std::vector<std::string> context;
  std::string host;
  known<int> rank;
  bool context_alive = true;
  /// The code that CUDA or OpenCL gave, or that plain CUDA would have given.
  int code = 0;
  /// Its name, where CUDA or OpenCL gave it.
  std::string code_name;
  /// "cuda" or "opencl".
  std::string backend = "cuda";
  known<std::uint64_t> requested, max, available;
  transfer_direction direction = transfer_direction::unknown;
  std::string func;
  known<std::int64_t> index, extent;
  /// The driver's or the device compiler's own words.
  std::string log;
  /// For a misaligned access: the bytes that its address must be a multiple of.
  known<std::uint64_t> alignment;
  /// Of a condition with `&&`, the part that was false.
  std::string failed;
  /// The site's line of source, and the byte of it at which the site starts, counted from 1. 0 if that is unknown.
  std::string source;
  unsigned column = 0;
  /// The host's calls at the wait that got the failure, innermost first, where that wait was not the launch's own.
  std::vector<caller> noticed_by;
  /// Where the device's `callers` stop short of the kernel: the calls that the next may have been.
  std::vector<caller> possible_callers;
  /// The line of Python that made the launch or the failed call.
  known<caller> python;
  /// Of an arithmetic_error.
  std::string cause;
  /// Of a race_error or a barrier_error.
  known<other_party> other;

  /// False for the report of no failure.
  explicit operator bool() const { return !type.empty(); }
};

class error : public std::runtime_error {
public:
  explicit inline error(std::shared_ptr<const failure_report> report);
  inline const failure_report& report() const noexcept;
  error_code code() const noexcept { return static_cast<error_code>(report_->code); }
  bool context_alive() const noexcept { return report_->context_alive; }

private:
  struct whole_report;

  mutable std::shared_ptr<const failure_report> report_;
};

class no_device : public error {
public:
  using error::error;
};

class device_not_found : public error {
public:
  using error::error;
};

class out_of_memory : public error {
public:
  using error::error;
  std::uint64_t requested() const noexcept { return *report().requested; }
  std::uint64_t available() const noexcept { return *report().available; }
};

class transfer_error : public error {
public:
  using error::error;
  transfer_direction direction() const noexcept { return report().direction; }
};

class invalid_argument : public error {
public:
  using error::error;
  const std::string& func() const noexcept { return report().func; }
};

class compilation_error : public error {
public:
  using error::error;
  const std::string& log() const noexcept { return report().log; }
};

class backend_error : public error {
public:
  using error::error;
  const std::string& backend() const noexcept { return report().backend; }
};

/// The launch was refused.
class launch_error : public error {
public:
  using error::error;
  const std::string& kernel() const noexcept { return report().kernel; }
  /// The limit that was broken, or 0 where none is known.
  std::uint64_t requested() const noexcept { return *report().requested; }
  std::uint64_t max() const noexcept { return *report().max; }
};

class invalid_grid_size : public launch_error {
public:
  using launch_error::launch_error;
};

class invalid_block_size : public launch_error {
public:
  using launch_error::launch_error;
};

class invalid_shared_memory : public launch_error {
public:
  using launch_error::launch_error;
};

/// The kernel ran and failed.
class kernel_error : public error {
public:
  using error::error;
  const std::string& kernel() const noexcept { return report().kernel; }
  const std::string& file() const noexcept { return report().file; }
  int line() const noexcept { return static_cast<int>(report().line); }
  const std::vector<block_status>& blocks() const noexcept { return report().blocks; }
};

class assertion_error : public kernel_error {
public:
  using kernel_error::kernel_error;
};

class trap_error : public kernel_error {
public:
  using kernel_error::kernel_error;
};

class bounds_error : public kernel_error {
public:
  using kernel_error::kernel_error;
  std::int64_t index() const noexcept { return *report().index; }
  std::int64_t extent() const noexcept { return *report().extent; }
  /// 0 unless the access was misaligned.
  std::uint64_t alignment() const noexcept { return *report().alignment; }
};

class arithmetic_error : public kernel_error {
public:
  using kernel_error::kernel_error;
  /// "nan", "inf", "overflow" or "division_by_zero".
  const std::string& cause() const noexcept { return report().cause; }
};

class race_error : public kernel_error {
public:
  using kernel_error::kernel_error;
  /// The earlier access.
  const known<other_party>& other() const noexcept { return report().other; }
};

class uninitialized_error : public kernel_error {
public:
  using kernel_error::kernel_error;
};

class barrier_error : public kernel_error {
public:
  using kernel_error::kernel_error;
  const known<other_party>& other() const noexcept { return report().other; }
};

class device_launch_error : public kernel_error {
public:
  using kernel_error::kernel_error;
};

/// Raised by the hardware: a bug, not a deliberate failure.
class memory_fault : public kernel_error {
public:
  using kernel_error::kernel_error;
};

} // namespace CULPRIT_ABI
} // namespace culprit

#include "detail/report_versions.h"
#pragma GCC visibility pop
