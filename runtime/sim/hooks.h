// All that the checking runtime and the simulator say to each other, beyond the CUDA runtime API. Each side refers to the
// other's function weakly, so either links without the other.
#pragma once

#include <cstdint>

extern "C" {

/// From the checking runtime: the current values of the options `seed` and `devices`. Callable at any time.
__attribute__((weak)) void culprit_sim_options(std::uint64_t* seed, int* devices);

/// From the simulator: what ended `device`'s context (a wild access, a deadlock, a stack overflow), as lines of text that
/// stay valid until the device is reset. Null if nothing did, or if it was a trap or a native assert.
__attribute__((weak)) const char* culprit_sim_fault(int device);

/// From the simulator: uses up a grid id of the current device, as a launch would, and returns it.
__attribute__((weak)) std::uint64_t culprit_sim_take_grid_id();
}
