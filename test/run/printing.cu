// What is printed, and how: the options `repeat` and `slow`, and colour.
// RUN: %scenarios %s -o %t
#include "scenario.h"

#include <cassert>

__global__ void fails(int n) { assert(n < 0); }
__global__ void traps() { __trap(); }

// RUN: rm -f %t.json && env CULPRIT_OPTIONS=report=%t.json %t repeated 2>&1 | %expect TEN && count 14 < %t.json
// TEN-COUNT-10: printing.cu:7: assertion failed
// TEN-NEXT:     printing.cu:7: further reports from here are counted, not printed (repeat=10)
// TEN-NEXT:     printing.cu:8: trap in traps
// TEN-NEXT:     on_failure had 14
// TEN-NEXT:     printing.cu:7: 3 more reports were not printed
// TEN-NOT:      {{.}}
// RUN: env CULPRIT_OPTIONS=repeat=0 %t repeated 2>&1 | grep "assertion failed" | count 13
// RUN: env CULPRIT_OPTIONS=repeat=1:log=silent %t repeated 2>&1 | not grep culprit:
NAMED_SCENARIO(repeated) {
  static int given = 0;
  culprit::on_failure([](const culprit::failure_report&) { ++given; });
  for (int n = 0; n < 13; ++n) RAISED(assertion_error, fails<<<1, 1>>>(n));
  RAISED(trap_error, traps<<<1, 1>>>());
  std::printf("on_failure had %d\n", given);
}

// A failure that is never delivered is printed at exit, though it was held back.
// RUN: env CULPRIT_OPTIONS=repeat=1 not %t last_is_ignored 2>&1 | %expect IGNORED
// IGNORED: further reports from here
// IGNORED: n = 2
NAMED_SCENARIO(last_is_ignored) {
  RAISED(assertion_error, fails<<<1, 1>>>(1));
  culprit::configure("on_error=return");
  fails<<<1, 1>>>(2);
}

__global__ void spins(volatile int* stop) {
  while (!*stop) {
  }
}

/// The kernels run until culprit has said that they are slow.
static int* stop_at_first_message() {
  int* stop = nullptr;
  cudaMallocHost(&stop, sizeof *stop);
  *stop = 0;
  culprit::on_log([stop](const std::string& text) {
    std::puts(text.c_str());
    __atomic_store_n(stop, 1, __ATOMIC_RELAXED);
  });
  return stop;
}

// RUN: env CULPRIT_OPTIONS=slow=0.25 %t one_slow | %expect SLOW
// SLOW:     culprit: not ended after 0.25 s on device 0: kernel spins<<<(1,1,1), (2,1,1)>>>, launched at {{.*}}printing.cu:[[@LINE+3]]
// SLOW-NOT: {{.}}
NAMED_SCENARIO(one_slow) {
  spins<<<1, 2>>>(stop_at_first_message());
  cudaDeviceSynchronize();
}

// RUN: env CULPRIT_OPTIONS=slow=0.25:check=deferred %t queued | %expect QUEUED
// QUEUED:      not ended after 0.25 s on device 0: one or more of 2 launches on a stream
// QUEUED-NEXT: the oldest: kernel spins
// QUEUED-NEXT: the newest: kernel fails
NAMED_SCENARIO(queued) {
  spins<<<1, 1>>>(stop_at_first_message());
  fails<<<1, 1>>>(-1);
  cudaDeviceSynchronize();
}

// DEFINE: %{on_terminal} = python3 -c "import pty, sys; pty.spawn(sys.argv[1:])" %t once < /dev/null | tr '\033' E
// RUN: env NO_COLOR= CLICOLOR_FORCE=0 TERM=xterm %{on_terminal} | %expect COLOURED
// RUN: env NO_COLOR= CLICOLOR_FORCE=0 TERM=dumb %{on_terminal} | %expect PLAIN
// RUN: env NO_COLOR=1 CLICOLOR_FORCE=1 TERM=xterm %{on_terminal} | %expect PLAIN
// RUN: env NO_COLOR= CLICOLOR_FORCE=0 TERM=xterm %t once 2>&1 | tr '\033' E | %expect PLAIN
// RUN: env NO_COLOR= CLICOLOR_FORCE=1 %t once 2>&1 | tr '\033' E | %expect COLOURED
// COLOURED: culprit: E[1m{{.*}}printing.cu:7:E[0m E[1;31massertion failed: n < 0E[0m
// COLOURED: what() is plain
// PLAIN:    printing.cu:7: assertion failed: n < 0
NAMED_SCENARIO(once) {
  if (!std::strchr(THROWN(culprit::assertion_error, fails<<<1, 1>>>(1)).what(), '\033')) std::puts("what() is plain");
}
