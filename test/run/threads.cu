// A failure goes to the host thread that launched the kernel, on whatever stream.
// RUN: %scenarios --default-stream per-thread %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent %t
// RUN: env CULPRIT_OPTIONS=log=silent:check=deferred %t
#include "threads.h"

// Under check=deferred nothing tells these apart.
// RUN: env CULPRIT_OPTIONS=log=silent %t equal_launches_from_several_threads
NAMED_SCENARIO(equal_launches_from_several_threads) {
  int* cells = on_device<int>(4);
  const auto launcher = [=](bool fails) {
    for (int round = 0; round < 100; ++round) {
      const auto result = culprit::try_with([&] {
        work<0><<<1, 4>>>(cells, fails ? round : -1);
        cudaStreamSynchronize(cudaStreamPerThread);
      });
      EXPECT_EQ(result.has_value(), !fails);
    }
  };
  in_parallel([=] { launcher(true); }, [=] { launcher(false); });
}
