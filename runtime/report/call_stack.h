// The host's calls that led to the engine. What is found out about an address is remembered, so only its first lookup is slow.
#pragma once

#include "culprit/error.h"

#include <functional>

namespace culprit::runtime {

/// The calls from the one that returns to `return_address`, outwards as far as main(). Names come from each object's symbol
/// table, so a stripped program has addresses only; files and lines come from its debug information.
///
/// The caller must hold no lock. `before_lookup` is called if some address is new, since its lookup may take seconds.
std::vector<caller> host_callers(const void* return_address, const std::function<void()>& before_lookup);

/// The name of the function that `return_address` is in, or empty. It starts no other process.
std::string function_at(const void* return_address);

} // namespace culprit::runtime
