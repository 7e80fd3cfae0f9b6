// Launch-bound loops. Requests: `loop N` times N launches and the wait for the last, on the host's clock; `streams N`
// does the same with the launches alternating over four streams.
#include "tick.h"

#include <array>

/// A stream with counters of its own, since the kernels of different streams may overlap.
struct ticking_stream {
  ticking_stream() { require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }
  void launch() const { ticks.launch(stream); }

  ticker ticks;
  cudaStream_t stream = nullptr;
};

double time_default_stream_us(long launches) {
  static ticker ticks;
  // Takes the switch from the last variant's context.
  ticks.launch();
  require_all_done();
  const double start = now_us();
  for (long i = 0; i < launches; ++i) ticks.launch();
  require_all_done();
  const double elapsed = now_us() - start;
  ticks.require_ran(launches + 1);
  return elapsed / launches;
}

double time_four_streams_us(long launches) {
  static std::array<ticking_stream, 4> streams;
  const long rounds = launches / streams.size();
  for (const ticking_stream& one : streams) one.launch();
  require_all_done();
  const double start = now_us();
  for (long i = 0; i < rounds; ++i)
    for (const ticking_stream& one : streams) one.launch();
  require_all_done();
  const double elapsed = now_us() - start;
  for (ticking_stream& one : streams) one.ticks.require_ran(rounds + 1);
  return elapsed / (rounds * streams.size());
}

int main(int argc, char** argv) {
  return serve(argc, argv, [](const std::string& word, long launches) -> reply {
    return {{"us", word == "streams" ? time_four_streams_us(launches) : time_default_stream_us(launches)}};
  });
}
