// How a failure reaches the program: thrown, as an abort, or printed and given as a code.
#pragma once

#include "runtime/process/publish.h"
#include "runtime/process/state.h"
#include "runtime/support/options.h"

namespace culprit::runtime {

/// A place where a failure may be delivered.
struct check_point {
  /// Null in a shim, which cannot throw.
  const culprit_caller* caller = nullptr;
  /// The rewritten site, or 0.
  u64 site = 0;
  /// A function of <culprit/culprit.h>, which is called in order to throw.
  bool is_explicit = false;
  /// The last error is being read, which never throws.
  bool is_last_error = false;
};

error_mode error_mode_at(const check_point& at);

/// The status that the program is to see, and what its caller is to throw, if anything.
struct delivery {
  cudaError_t status;
  const culprit_raised* raised = nullptr;
};

/// Delivers the failure that is due at `waited`, if any. `status` is what cudart itself returned.
delivery deliver(thread_state& thread, const check_point& at, const wait& waited, cudaError_t status);

/// The code that deliver() would give if it cannot throw, without delivering anything. Else `status`.
cudaError_t peek_at_due_code(const wait& waited, cudaError_t status);

/// For a call that was no wait, and whose `status` shows that `context`, which may be null, is gone.
delivery deliver_first_cause(thread_state& thread, const check_point& at, context_state* context, cudaError_t status);

printing printing_for(error_mode mode);

/// The host's calls that led to `at`. The caller must hold no lock: the first time, this may take seconds.
std::vector<caller> calls_to(thread_state& thread, const check_point& at);

[[noreturn]] void abort_program();

} // namespace culprit::runtime
