// Clang's command line for a pass.
#pragma once

#include "tool/support/unit_request.h"

namespace culprit::tool {

/// What the precompiled prelude is built with. It has nothing of the project's, so that projects share it and a header of
/// theirs cannot stand in for one of the toolkit's.
std::vector<std::string> common_arguments(const unit_request& request, int architecture);

/// The command with which the host compiler preprocesses for nvcc in this pass, with those of the project's macros that the
/// prelude is built with. Empty if the compiler is not nvcc.
std::vector<std::string> host_preprocessor(const unit_request& request, int architecture);

/// What the unit's own parse adds to that.
std::vector<std::string> project_arguments(const unit_request& request);

} // namespace culprit::tool
