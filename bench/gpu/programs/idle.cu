// What a program uses while it does nothing. Request: `sleep N` launches a kernel, waits for it, and sleeps for N
// milliseconds. The reply is the processor time of all threads during the sleep, in percent of one core.
#include "tick.h"

#include <ctime>
#include <thread>

double processor_us() { return 1e6 * std::clock() / CLOCKS_PER_SEC; }

int main(int argc, char** argv) {
  return serve(argc, argv, [](const std::string&, long milliseconds) -> reply {
    static ticker ticks;
    ticks.launch();
    ticks.require_ran(1);
    const double start = now_us(), used_before = processor_us();
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    return {{"percent", 100 * (processor_us() - used_before) / (now_us() - start)}};
  });
}
