// Colours a report for a terminal.
#pragma once

#include "culprit/error.h"

#include <string_view>

namespace culprit::runtime {

/// By the usual conventions: NO_COLOR forbids it, CLICOLOR_FORCE demands it, and otherwise stderr must be a terminal
/// that is not dumb.
bool stderr_takes_colour();

/// `text` is the report's message, or its first lines. The result has the same text, with ANSI escapes round the place, the
/// headline, the caret, the false part and the hint.
std::string coloured(std::string_view text, const failure_report& report);

} // namespace culprit::runtime
