// Under check=sync, equal launches from several threads are told apart, also while their stamps are still arriving.
// RUN: %build %s -o %t
// RUN: env CULPRIT_OPTIONS=log=silent:wait=60 %t | %check
// CHECK: 0 of 6000 went astray
#include "Inputs/common.h"

#include <atomic>
#include <thread>
#include <vector>

__global__ void shows(int n) { assert(n < 0); }

int main() {
  constexpr int each = 1500;
  std::atomic<int> astray(0), launched(0);
  std::vector<std::thread> threads;
  for (int first = 0; first < 4 * each; first += each)
    threads.emplace_back([&, first] {
      for (int n = first; n < first + each; ++n, ++launched) {
        const auto result = culprit::try_with([&] { shows<<<70, 1>>>(n); });
        astray += result || result.error().report().values.at(0).second != std::to_string(n);
      }
    });
  for (std::thread& thread : threads) thread.join();
  std::printf("%d of %d went astray\n", astray.load(), launched.load());
}
