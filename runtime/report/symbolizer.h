// Finds the files and lines of host addresses, by running addr2line.
#pragma once

#include "culprit/error.h"

#include <map>
#include <optional>
#include <span>

namespace culprit::runtime {

/// By offset in an object: the calls that the code there stands for, innermost first. There are several where functions were
/// inlined. An offset that has no answer is left out.
using calls_by_offset = std::map<std::uintptr_t, std::vector<caller>>;

/// Fills in only each call's function, file and line. Nothing if addr2line is missing, or has not ended within five seconds.
std::optional<calls_by_offset> look_up_lines(const std::string& object, std::span<const std::uintptr_t> offsets);

/// Reads what `addr2line --addresses --functions --inlines` has printed. The answer for the last address is dropped, since it
/// would be cut short if addr2line had crashed.
calls_by_offset parse_addr2line(std::string_view output);

} // namespace culprit::runtime
