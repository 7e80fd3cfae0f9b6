#pragma once
#include <cassert>

__device__ inline void limit(int n) { assert(n < 4); }
