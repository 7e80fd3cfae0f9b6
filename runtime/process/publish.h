// Prints a failure's report, appends it to the report file and queues it for on_failure, each at most once. It calls no CUDA
// function, and must be called without the ledger's mutex.
#pragma once

#include "runtime/process/describe.h"

namespace culprit::runtime {

/// How much of the report goes to stderr.
enum class printing : std::uint8_t {
  /// For a failure that is thrown, so that `catch (...)` cannot hide it.
  first_line,
  whole,
  /// Whatever the options `log` and `repeat` say: nothing else would tell of it.
  whole_always
};

/// For a failure that is not a launch's, and so is published only once.
void publish(const outcome& result, printing style);

/// Builds the report, unless the final one exists. Only with `is_final` does it go to the report file and to on_failure.
std::shared_ptr<const outcome> publish(failure& failed, printing style, bool is_final, host_calls calls = {});

/// Needs the ledger's mutex. Says why culprit has ended the context, if the failure was printed while the GPU was still usable.
void correct_printed_report(failure& failed);

} // namespace culprit::runtime
