// Runs another program and reads what it prints.
#pragma once

#include "runtime/support/basics.h"

#include <optional>
#include <string>
#include <vector>

namespace culprit::runtime {

/// The standard output of `words[0]`, which is looked for on the PATH and given the other words as they are. Nothing if it cannot
/// be started, or is killed because it has run for `limit`. The output of one that crashes is returned, however short.
std::optional<std::string> output_of(const std::vector<std::string>& words, seconds limit);

} // namespace culprit::runtime
