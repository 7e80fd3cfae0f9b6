// Clang declares a built-in function where it is first used. This file includes no header that uses these, so it is here.
// RUN: %culprit sites %s -arch=sm_90 | %check --implicit-check-not survives
#include <cassert>

// CHECK: kernel halves: a failure ends the context: it uses warp matrix instructions
__global__ void halves(int* fragment, const int* tile) { assert(tile); __hmma_m16n16k16_ld_a(fragment, tile, 16, 0); }
// CHECK: kernel bytes: a failure ends the context: it uses warp matrix instructions
__global__ void bytes(int* fragment, const int* tile) { assert(tile); __imma_m16n16k16_ld_a_s8(fragment, tile, 16, 0); }
