// The threads of gpu/stress.cu, with more private and shared streams in place of its graphs and Thrust.
#include "stress.h"

// nvcc's launch stub writes a static variable of its own on every call.
extern "C" const char* __tsan_default_suppressions() { return "race:__device_stub_"; }

int main(int, char** argv) {
  stress_test test(std::stoi(argv[1]));
  for (int i = 0; i < 6; ++i) test.add_stream(1);
  test.add_stream(4);
  test.add_stream(2);
  for (int i = 0; i < 2; ++i) test.add_pair();
  return test.run(240) ? 0 : 1;
}
