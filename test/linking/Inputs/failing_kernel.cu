#include <cassert>

__global__ void reject_large_values(int value) { assert(value < 10); }

/// An extern "C" function cannot throw, so the failure is left to the caller's next check.
extern "C" void launch(int value) { reject_large_values<<<2, 3>>>(value); }
