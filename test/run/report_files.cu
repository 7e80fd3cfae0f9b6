// The JSON report, and the file that it is appended to.
// RUN: rm -rf %t && mkdir %t && cd %t && %scenarios %s -o program
// DEFINE: %{summary} = python3 %S/Inputs/reports.py
#include "scenario.h"

#include <cassert>
#include <thread>

// The line of this kernel is in the checks below.
__global__ void shows(int n) { assert(n < 0); }

// RUN: env CULPRIT_OPTIONS=report=one.json OMPI_COMM_WORLD_RANK=3 ./program one | %expect TEXT
// TEXT: rank 3
// RUN: %{summary} one.json | %check
// CHECK:      1 reports
// CHECK-NEXT: version: 1
// CHECK-NEXT: type: "assertion_error"
// CHECK-NEXT: message: "{{.*}}report_files.cu:10: assertion failed: n < 0\n
// CHECK-NEXT: file: "{{.*}}report_files.cu"
// CHECK-NEXT: line: 10
// CHECK-NEXT: function: "shows"
// CHECK-NEXT: expression: "n < 0"
// CHECK-NEXT: source: "{{.*}}assert(n < 0);{{.*}}"
// CHECK-NEXT: column: [[#]]
// CHECK-NEXT: values: {"n": "5"}
// CHECK-NEXT: kernel: "shows"
// CHECK-NEXT: device: 0
// CHECK-NEXT: block: [{{[0-9]+}}, 0, 0]
// CHECK-NEXT: thread: [{{[01]}}, 0, 0]
// CHECK-NEXT: launch: {"kernel": "shows", "file": "{{.*}}", "line": {{[0-9]+}}, "grid": [100, 1, 1], "block": [2, 1, 1]}
// CHECK-NEXT: failed_blocks: 100
// CHECK-NEXT: failed_threads: 200
// CHECK-NEXT: counts_exact: true
// CHECK-NEXT: blocks: [{"block": [0, 0, 0], "file": "{{[^"]*}}", "line": 10, "threads": 2}, {"block": [1, 0, 0]
// CHECK:      context: ["step \"1\""]
// CHECK-NEXT: host: "{{.+}}"
// CHECK-NEXT: rank: 3
// CHECK-NEXT: context_alive: true
// CHECK-NEXT: 64 blocks listed
NAMED_SCENARIO(one) {
  EXPECT(chdir("/") == 0);
  std::puts(RAISED(assertion_error, culprit::with_context("step \"1\"", [] { shows<<<100, 2>>>(5); })).message.c_str());
}

// RUN: env CULPRIT_OPTIONS=report=refused.json ./program refused && %{summary} refused.json | %expect REFUSED
// REFUSED:      type: "invalid_block_size"
// REFUSED-NOT:  {{^(thread|failed_blocks|blocks|values)}}:
// REFUSED:      requested: 2000
// REFUSED-NEXT: max: 1024
NAMED_SCENARIO(refused) { RAISED(invalid_block_size, shows<<<1, 2000>>>(5)); }

// A failure that is printed first and thrown later is written once.
// RUN: env CULPRIT_OPTIONS=report=late.json ./program printed_then_thrown && %{summary} late.json | %expect ONCE
// ONCE: {{^}}1 reports
void quiet() noexcept { shows<<<1, 1>>>(1); }
NAMED_SCENARIO(printed_then_thrown) { quiet(), RAISED(assertion_error, culprit::check()); }

// RUN: env CULPRIT_OPTIONS=report=shared.json:log=silent sh -c './program many & ./program many && wait $!'
// RUN: %{summary} shared.json | %expect SHARED
// SHARED: {{^}}200 reports, 100 different
// RUN: env CULPRIT_OPTIONS=report=each.%%p.json:log=silent sh -c './program many && ./program many'
// RUN: %{summary} each.[0-9]*.json | %expect EACH
// EACH: {{^}}200 reports, 100 different, in 2 files
// RUN: env CULPRIT_OPTIONS=report=absent/r.json ./program many 2>&1 | %expect UNWRITABLE
// UNWRITABLE: cannot write the report file {{.*}}absent/r.json: No such file or directory
// UNWRITABLE-NOT: cannot write
NAMED_SCENARIO(many) {
  std::vector<std::thread> threads;
  for (int first = 0; first < 100; first += 25)
    threads.emplace_back([first] {
      for (int n = first; n < first + 25; ++n) RAISED(assertion_error, shows<<<70, 1>>>(n));
    });
  for (std::thread& thread : threads) thread.join();
}
