// Shows that the checks are in: a failed assert on a GPU, and the typed error of the launch where there is none.
#include <culprit/culprit.h>

#include <cstdio>

void start(int n);

int main() {
  try {
    start(9);
  } catch (const culprit::assertion_error& error) {
    std::printf("caught: %s\n", error.what());
  } catch (const culprit::no_device&) {
    std::puts("caught: no device");
  }
}
