// What tracking allocations costs. Requests: `live N` allocates until N are live; `pair N` times N of cudaMalloc and
// cudaFree; `use N` puts a launch between the two, which shows any work that was put off until the next launch.
#include "harness.h"

__global__ void touch(int* data) { data[threadIdx.x] = 1; }

int main(int argc, char** argv) {
  constexpr std::size_t size = 512;
  long live = 0;
  return serve(argc, argv, [&](const std::string& word, long count) -> reply {
    int* data = nullptr;
    if (word == "live") {
      for (; live < count; ++live) require(cudaMalloc(&data, size));
      return {};
    }
    const bool launches = word == "use";
    double start = 0;
    // The first round is not timed: it takes the switch from the last variant's context.
    for (long i = -1; i < count; ++i) {
      if (i == 0) start = now_us();
      require(cudaMalloc(&data, size));
      if (launches) touch<<<1, 32>>>(data);
      require(cudaFree(data));
    }
    require_all_done();
    return {{"us", (now_us() - start) / count}};
  });
}
