// The launch-bound loop. Request: `loop N` times N launches and the wait for the last, on the host's clock.
#include "tick.h"

int main(int argc, char** argv) {
  return serve(argc, argv, [](const std::string&, long launches) -> reply {
    static ticker ticks;
    // Takes the switch from the last variant's context.
    ticks.launch();
    require_all_done();
    const double start = now_us();
    for (long i = 0; i < launches; ++i) ticks.launch();
    require_all_done();
    const double elapsed = now_us() - start;
    ticks.require_ran(launches + 1);
    return {{"us", elapsed / launches}};
  });
}
