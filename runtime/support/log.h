// The engine's messages, which go to stderr or to the program's on_log callback.
#pragma once

#include "runtime/support/options.h"

namespace culprit::runtime {

/// If the option `log` is at `level` or above: prints "culprit: " and `text` on stderr as one write, or queues that for on_log.
/// On stderr, `coloured_text` takes the place of `text` unless it is empty. Any lock but tables_mutex may be held.
void log(log_level level, const std::string& text, const std::string& coloured_text = "");

/// Adds the newline.
void print_on_stderr(const std::string& message);

} // namespace culprit::runtime
