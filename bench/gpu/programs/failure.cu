// What a failure costs. Requests: `one N` fails one block of N; `all N` fails every thread of N blocks.
#include "failing.h"
#include "tick.h"

int main(int argc, char** argv) {
  return serve(argc, argv, [](const std::string& word, long blocks) -> reply {
    static ticker ticks;
    // Takes the switch from the last variant's context, and proves that the GPU survived the last failure.
    ticks.launch();
    ticks.require_ran(1);
    return {{"us", time_failure_us(blocks, word == "all" ? blocks : 1)}};
  });
}
