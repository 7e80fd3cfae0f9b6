// More failures than the tables hold, and a fault that nobody waits for.
// RUN: %build %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent %t blocks | %check --check-prefix=BLOCKS
// RUN: env CULPRIT_OPTIONS=log=silent:check=deferred %t launches | %check --check-prefix=LAUNCHES
// RUN: env CULPRIT_OPTIONS=check=deferred not %t fault 2>&1 | %check --check-prefix=FAULT
#include "Inputs/common.h"

#include <unistd.h>

__global__ void fail_all(int launch) { assert(launch < 0); }
__global__ void store(int* out) { *out = 1; }

int main(int, char** argv) {
  const std::string scenario = argv[1];
  if (scenario == "blocks") {
    for (const int blocks : {500000, 70000, 3}) show("blocks", [&] { fail_all<<<blocks, 32>>>(0); });
    // BLOCKS: at least {{[0-9]+}} threads failed
    // BLOCKS: {{^}}  2240000 threads failed in 70000 of 70000 blocks
    // BLOCKS: {{^}}  96 threads failed in 3 of 3 blocks
  }
  if (scenario == "launches") {
    int raised = 0, in_order = 0;
    const auto count = [&](auto body) {
      const auto result = culprit::try_with(body);
      if (!result) in_order += result.error().report().values.at(0).second == std::to_string(raised++);
      return !result;
    };
    for (int i = 0; i < 3000; ++i) count([&] { fail_all<<<2, 32>>>(i); });
    while (count([] { cudaDeviceSynchronize(); })) {}
    std::printf("%d raised, %d in order\n", raised, in_order);
    // LAUNCHES: 3000 raised, 3000 in order
  }
  if (scenario == "fault") {
    store<<<1, 1>>>(nullptr);
    sleep(4);
    std::fputs("awake\n", stderr);
    // FAULT: illegal memory access
    // FAULT: launched at {{.*}}crowded.cu:[[#@LINE-4]]
    // FAULT: awake
  }
}
