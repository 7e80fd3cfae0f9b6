// What marking a pool's blocks costs. Requests: `live N` marks blocks until N are live; `mark N` times N frees and
// allocations, each at a new size; `use N` adds a launch to each, which shows any work that was put off until the next launch.
#include "harness.h"

#include <culprit/pool.h>

__global__ void touch(char* data) { data[threadIdx.x] = 1; }

int main(int argc, char** argv) {
  // The marks go round this many blocks, which are spread over all that are live.
  constexpr long slot_bytes = 512, most_live = 100000, in_use = 64;
  char* arena = nullptr;
  long live = 0, turn = 0;
  return serve(argc, argv, [&](const std::string& word, long count) -> reply {
    if (!arena) arena = allocate<char>(slot_bytes * most_live);
    if (word == "live") {
      for (; live < count; ++live) culprit::mark_allocated(arena + live * slot_bytes, slot_bytes);
      touch<<<1, 32>>>(arena);
      require_all_done();
      return {};
    }
    const bool launches = word == "use";
    const double start = now_us();
    for (long i = 0; i < count; ++i, ++turn) {
      char* const block = arena + turn % in_use * live / in_use * slot_bytes;
      culprit::mark_freed(block);
      culprit::mark_allocated(block, turn / in_use % 2 ? slot_bytes : slot_bytes / 2);
      if (launches) touch<<<1, 32>>>(block);
    }
    require_all_done();
    return {{"us", (now_us() - start) / count}};
  });
}
