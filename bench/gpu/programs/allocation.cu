// What tracking allocations costs. Requests: `live N` allocates until N are live; `pair N` times N of cudaMalloc and
// cudaFree; `use N` puts a launch between the two, which shows any work that was put off until the next launch.
// `imitate 1` makes a build with no checks ask of the driver what --bounds asks: longer blocks, and frees that come late.
// `size N` sets the bytes of an allocation. `fill N` makes N and launches, and gives the device memory that all that took.
#include "harness.h"

#include <deque>

__global__ void touch(int* data) { data[threadIdx.x] = 1; }

int main(int argc, char** argv) {
  std::size_t size = 512, to_hold = 0;
  std::deque<int*> held;
  const auto release = [&](int* data) {
    if (to_hold == 0) return require(cudaFree(data));
    require(cudaDeviceSynchronize());
    for (held.push_back(data); held.size() > to_hold; held.pop_front()) require(cudaFree(held.front()));
  };
  long live = 0;
  return serve(argc, argv, [&](const std::string& word, long count) -> reply {
    int* data = nullptr;
    if (word == "imitate") {
      size += 256;
      to_hold = 256;
      return {};
    }
    if (word == "size") {
      size = count;
      return {};
    }
    if (word == "fill") {
      std::size_t before = 0, after = 0, total = 0;
      require(cudaMemGetInfo(&before, &total));
      for (long i = 0; i < count; ++i) require(cudaMalloc(&data, size));
      touch<<<1, 32>>>(data);
      require_all_done();
      require(cudaMemGetInfo(&after, &total));
      return {{"bytes", before - after}};
    }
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
      release(data);
    }
    require_all_done();
    return {{"us", (now_us() - start) / count}};
  });
}
