// What rewritten host code calls after a launch or a call of cudart. culprit/detail/abi.h describes each.
#pragma once

#include "runtime/calls/diagnose.h"
#include "runtime/process/deliver.h"

namespace culprit::runtime {

const culprit_raised* after_launch(const culprit_caller* caller, u64 site);
unsigned open_call();
void abandon_call(unsigned depth);
const culprit_raised* after_call(const culprit_caller* caller, int* status, u64 site, bool was_opened);

/// Reports a refused launch or a failed call at `at`. Returns what to throw, or aborts, unless the error is left to the program.
const culprit_raised* raise_own_error(thread_state& thread, diagnosis found, const check_point& at,
                                      bool is_left_to_program);

/// For a call that was no wait, and whose `status` shows that the context is gone: delivers the cause.
delivery deliver_lost_context(thread_state& thread, const check_point& at, cudaError_t status);

} // namespace culprit::runtime
