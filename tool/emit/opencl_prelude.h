// The OpenCL C that a rewritten kernel starts with. It is in the file itself, since a host program may load no other.
#pragma once

#include <string>

namespace culprit::tool {

std::string opencl_prelude();

} // namespace culprit::tool
