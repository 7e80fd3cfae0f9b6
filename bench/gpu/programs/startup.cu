// What starting costs. Any request replies with the time at which main began, what of the driver was in use by then,
// and how long the context and the first launch took.
#include "tick.h"

#include <fstream>

namespace {

bool has_mapped(const std::string& name) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    if (line.find(name) != std::string::npos) return true;
  return false;
}

} // namespace

int main(int argc, char** argv) {
  const double main_at = now_us();
  // cudart loads the driver at the first call that it gets.
  const bool driver_loaded = has_mapped("libcuda.so");
  return serve(argc, argv, [&](const std::string&, long) -> reply {
    const double start = now_us();
    require(cudaSetDevice(0));
    const double context_at = now_us();
    ticker ticks;
    ticks.launch();
    ticks.require_ran(1);
    return {{"main_at", main_at},
            {"driver_loaded", driver_loaded},
            {"context", context_at - start},
            {"first_launch", now_us() - context_at}};
  });
}
