// Collects records, and acts on what failures/delivery.h decides about held kernels. Everything here needs the ledger's mutex,
// and calls no CUDA function.
#pragma once

#include "runtime/process/state.h"

namespace culprit::runtime {

/// Turns the new records of every context into failures. It must come before a wait settles their launches.
void collect_records();

/// For a wait that has succeeded: all that it covers has ended.
void settle(const wait& succeeded);

/// Comes before each launch of an executable graph. Once the program has been told of a failed replay, its next one must be
/// whole, even if replays that were queued earlier are still running.
void prepare_replay();

hold_rules current_rules(const context_state& context);

/// Releases the kernels that need no longer be held, and drops the failures that are done with. Returns the failures whose
/// context is to be ended once they have been reported. Only the watchdog does that, so other callers ignore them.
std::vector<std::shared_ptr<failure>> review_holds();

/// Tells the failure's held threads and its gate to trap. Returns false if it has neither, so that a kernel must do that.
bool send_trap(failure& failed);

/// Notes that `at` has been told. From then on only the work that is in flight now may be waiting for the failed thread.
void tell(const std::shared_ptr<failure>& failed, const wait& at);

/// Notes that `status` has shown the context to be gone, and settles on the first cause.
void note_context_lost(context_state& context, cudaError_t status);

/// The context has been, or is about to be, reset or destroyed.
void forget_context(const context_state& context);

} // namespace culprit::runtime
