// The first stage: runs Clang over a unit, once for each pass that can see something different.
#pragma once

#include "tool/scan/facts.h"

namespace culprit::tool {

/// A larger source is refused.
inline constexpr std::uint64_t max_file_bytes = std::uint64_t{64} << 20;
/// Deeper includes are refused. It is GCC's limit too.
inline constexpr unsigned max_include_depth = 200;

llvm::Expected<unit_facts> scan(const unit_request& request);

} // namespace culprit::tool
