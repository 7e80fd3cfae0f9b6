// The option `repeat`: counts the reports from each site, so that one bad input does not flood the log.
#pragma once

#include "culprit/error.h"

namespace culprit::runtime {

/// Counts a report that is about to be printed. Returns true if its site has had its share, and says so the first time.
bool hold_back_repeat(const failure_report& report);

/// Says how many reports each site has had held back, and starts those counts again.
void print_held_back_counts();

/// For a forked child, which counts for itself.
void forget_repeats();

} // namespace culprit::runtime
