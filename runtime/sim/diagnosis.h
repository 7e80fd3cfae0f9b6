// The text that says why a context ended.
#pragma once

#include "runtime/sim/block.h"

#include <string>

namespace culprit::sim {

/// "thread (1,0,0) of block (2,0,0) `action` at file:line".
std::string describe_action(const fiber& thread, const std::string& action, location where);

/// `size` is 0 where it is not known.
std::string describe_wild_access(const fiber& thread, u64 address, u32 size, location where);

/// A line for each group of threads that wait in the same place.
std::string describe_deadlock(const std::vector<const block*>& blocks);

/// "the simulator does not support ...", for a function that cannot run.
std::string describe_unsupported(const symbol& function);

/// What a stopped thread waits in, such as "__syncthreads".
std::string describe_wait(const request& asked);

/// " at file:line", or "".
std::string at(location where);

template <class Index> std::string coordinates(const Index& index) {
  return "(" + std::to_string(index.x) + "," + std::to_string(index.y) + "," + std::to_string(index.z) + ")";
}

std::string hexadecimal(u64 value);

} // namespace culprit::sim
