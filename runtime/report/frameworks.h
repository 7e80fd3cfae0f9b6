// Tells the program's own calls from those of the frameworks that it is built on.
#pragma once

#include "culprit/error.h"

#include <span>
#include <string_view>

namespace culprit::runtime {

/// The framework that the program or shared library at `path` is part of, such as "PyTorch". Empty for none.
std::string_view framework_of_object(std::string_view path);

/// The framework whose code made the call. Empty for the program's own code.
std::string_view framework_of(const caller& call);

/// Whether any call that the program's own code made has a file and line.
bool has_own_line(std::span<const caller> calls);

} // namespace culprit::runtime
