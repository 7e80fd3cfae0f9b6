// The binaries that have joined the engine, and their units with device sites. A forked child keeps these.
#pragma once

#include "runtime/interface/binary.h"

#include <atomic>
#include <vector>

namespace culprit::runtime {

/// A unit's symbols are known only to the cudart of the binary that it was linked into.
struct bindable_unit {
  const detail::unit_info* info;
  const culprit_cudart* cudart;
};

void add_binary(const culprit_binary& binary);
void add_bindable_unit(bindable_unit unit);

/// The units from the one at `first` on, in the order in which they were added.
std::vector<bindable_unit> bindable_units(size_t first);
/// Rises whenever a context that is bound may have to be bound again. Never 0.
inline constinit std::atomic<size_t> binding_generation = 1;
inline void require_binding_again() { ++binding_generation; }

/// Whether any unit was built with --bounds.
inline constinit std::atomic<bool> any_unit_checks_bounds = false;
/// Whether any unit has a call that --callers has given a note.
inline constinit std::atomic<bool> any_unit_notes_calls = false;

/// Null if none has joined.
const culprit_binary* first_binary();
/// The first binary's, for what any cudart can answer.
const culprit_cudart& any_cudart();
/// The first that a binary has brought, or null.
const culprit_backend* first_backend();
/// Passes the options that concern them to the back ends that binaries have brought.
void configure_backends();

} // namespace culprit::runtime
