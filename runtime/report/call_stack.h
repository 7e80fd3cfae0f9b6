// The host's calls that led to a launch.
#pragma once

#include "culprit/error.h"

namespace culprit::runtime {

/// The frames from the one that `return_address` is in, outwards as far as main(). Names come from each object's symbol
/// table, so a stripped program has addresses only.
std::vector<caller> host_callers(const void* return_address);

} // namespace culprit::runtime
