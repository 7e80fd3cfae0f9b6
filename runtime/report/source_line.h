// Shows a site's line of source as a compiler does.
#pragma once

#include <string>

namespace culprit::runtime {

/// Two lines, each of which starts with a newline:
///
///     9 | assert(i < n);
///       | ^
///
/// `column` counts the bytes of `source` from 1. The caret is left out if it is 0 or past the end. The indentation is dropped, and
/// a long line is cut down to what is round the caret.
std::string source_lines(std::string_view source, unsigned line, unsigned column);

} // namespace culprit::runtime
