// What the engine keeps for the Python package: the Python call behind a launch, and the latest reports. Until the package has
// been loaded there are neither.
#pragma once

#include "culprit/detail/abi.h"
#include "culprit/error.h"

#include <atomic>
#include <optional>

namespace culprit::runtime {

/// The package's function, or null.
inline constinit std::atomic<const culprit_python_call* (*)()> python_locator = nullptr;

/// The call that this thread's Python code is making, or null if that is not known.
inline const culprit_python_call* current_python_call() {
  const auto locate = python_locator.load(std::memory_order_acquire);
  return locate ? locate() : nullptr;
}

known<caller> describe_python_call(const culprit_python_call* call);

/// A failure may reach Python as PyTorch's own error, or as text. The package then finds its report among these.
void remember_report(const failure_report& report);

struct remembered_report {
  std::string json;
  /// The thread that reported it is the one that asks.
  bool is_this_threads;
};

/// How many have been remembered. They are numbered from 0, and only the last 64 are kept.
std::uint64_t count_of_reports();
std::optional<remembered_report> recall_report(std::uint64_t number);

} // namespace culprit::runtime
