// A failure names its launch even where the grid on the device is not the one that was written between <<< and >>>.
// REQUIRES: gpu, clusters
// RUN: %scenarios %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

/// The line of the launch that is blamed. `body` is noexcept, so it makes all its launches before a failure is raised.
template <class Body> std::string blamed_line(Body body) {
  body();
  const auto report = RAISED(assertion_error, cudaDeviceSynchronize());
  EXPECT(report.context_alive && report.launch);
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  return source_at(*report.launch);
}

__global__ void __cluster_dims__(2, 1, 1) in_pairs(int value) { assert(value > 0); }

SCENARIO(cluster_dimensions) {
  const auto launches = []() noexcept {
    in_pairs<<<2, 32>>>(1);
    in_pairs<<<4, 32>>>(-1);
    in_pairs<<<8, 32>>>(1);
  };
  EXPECT_HAS(blamed_line(launches), "(-1)");
}

#ifdef __block_size__
__block_size__((64, 1, 1)) __global__ void own_block(int value) { assert(value > 0); }

SCENARIO(a_block_size_of_its_own) {
  const auto launches = []() noexcept {
    own_block<<<2, 1>>>(1);
    own_block<<<4, 1>>>(-1);
    own_block<<<8, 1>>>(1);
  };
  EXPECT_HAS(blamed_line(launches), "(-1)");
}

__block_size__((32, 1, 1), (2, 1, 1)) __global__ void own_cluster(int value) { assert(value > 0); }

// These launches count clusters, so the failing one has 8 blocks: the number that the last one is written with.
SCENARIO(a_grid_that_is_counted_in_clusters) {
  const auto launches = []() noexcept {
    own_cluster<<<2, 1>>>(1);
    own_cluster<<<4, 1>>>(-1);
    own_cluster<<<8, 1>>>(1);
  };
  EXPECT_HAS(blamed_line(launches), "(-1)");
}
#endif
