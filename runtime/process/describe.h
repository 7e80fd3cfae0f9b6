// The report of a failed launch, and what to throw for it.
#pragma once

#include "runtime/failures/failure.h"
#include "runtime/interface/binary.h"
#include "runtime/report/report.h"

#include <array>

namespace culprit::runtime {

/// It points into itself, so it never moves.
struct outcome {
  outcome() = default;
  outcome(const outcome&) = delete;
  outcome& operator=(const outcome&) = delete;

  /// It has only the first blocks, as the JSON does. `bytes` has them all.
  failure_report report;
  std::string bytes;
  /// The bytes of a value that device code threw.
  alignas(256) std::array<unsigned char, detail::payload_bytes> thrown_value{};
  culprit_raised raised{};
};

/// The host's calls at the check that got a failure. At most one of the two is filled.
struct host_calls {
  /// The check followed the failed launch itself, so these calls made the launch.
  std::vector<caller> of_launch;
  /// It was any other check, which shows nothing of where the launch was made.
  std::vector<caller> of_wait;
};

/// Builds the report from what is known now.
std::shared_ptr<const outcome> describe(const failure& failed, host_calls calls);

/// For a report that is finished, and is not of a failed launch.
std::shared_ptr<const outcome> outcome_of(failure_report report);

launch_info describe_launch(const launch& made);

/// The line of a report that says why culprit ended the context.
const char* explain(forced_end why);

} // namespace culprit::runtime
