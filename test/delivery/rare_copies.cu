// Copies that the simulator lacks are waits too.
// REQUIRES: gpu
// RUN: %scenarios -Wno-deprecated-declarations %s -o %t
// RUN: %in_each_mode %t
#include "delivery.h"

cudaArray_t new_array() {
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  EXPECT_SUCCESS(cudaMallocArray(&array, &format, 1, 1));
  return array;
}

SCENARIO(from_an_array) {
  producer work;
  const cudaArray_t array = new_array();
  int result = 0;
  const size_t size = sizeof result;
  work.fail_on(nullptr);
  EXPECT_TOLD(cudaMemcpyFromArray(&result, array, 0, 0, size, cudaMemcpyDeviceToHost));
  work.fail_on(nullptr);
  EXPECT_TOLD(cudaMemcpy2DFromArray(&result, size, array, 0, 0, size, 1, cudaMemcpyDeviceToHost));
  work.expect_usable();
}

SCENARIO(to_an_array) {
  producer work;
  const cudaArray_t array = new_array();
  const int* const source = pinned_int();
  work.fail_on(nullptr);
  EXPECT_TOLD(cudaMemcpyToArray(array, 0, 0, source, sizeof(int), cudaMemcpyHostToDevice));
  work.expect_usable();
}

SCENARIO(between_peers) {
  producer work;
  cudaMemcpy3DPeerParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(work.out, sizeof(int), sizeof(int), 1);
  copy.dstPtr = make_cudaPitchedPtr(on_device<int>(), sizeof(int), sizeof(int), 1);
  copy.extent = make_cudaExtent(sizeof(int), 1, 1);
  work.fail_on(nullptr);
  work.let_it_fail();
  // CUDA lets a copy between two places on the device return early, so the failure may be left to the next wait.
  const std::string first = OUTCOME(cudaMemcpy3DPeer(&copy)), second = OUTCOME(cudaStreamSynchronize(nullptr));
  EXPECT_EQ(first + ", " + second, first == "told" ? "told, cudaSuccess" : "cudaSuccess, told");
  work.expect_usable();
}
