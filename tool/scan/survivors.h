// A *survivor* is a thread that is still running after another of its block has failed and left.
#pragma once

#include "tool/scan/context.h"

namespace culprit::tool {

/// Sets the kernel's `roll_calls` and `survivor_hazard`, so that no survivor makes an address, or decides a loop's end, from
/// a value that the failed thread would have given it.
void plan_for_survivors(scan_context& context, const clang::FunctionDecl& function, kernel_fact& kernel);

} // namespace culprit::tool
