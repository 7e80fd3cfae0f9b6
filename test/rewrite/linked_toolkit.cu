// The toolkit's headers are known for what they are, by whatever path a build reaches them.
// RUN: rm -f %t.include && ln -s %cuda_include %t.include
// RUN: %culprit --strict sites %s -isystem %t.include | %check --implicit-check-not "left alone"
// RUN: %culprit --strict sites %s -I %t.include | %check --implicit-check-not "left alone"
#include <cassert>
#include <cooperative_groups.h>

// CHECK: kernel grid: a failure ends the context: it synchronises the grid
__global__ void grid(int n) { assert(n); cooperative_groups::this_grid().sync(); }
